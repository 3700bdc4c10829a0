#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/corpus.h"

/// The cached calls of one sweep: a line with the checksum of all that follows, a line of JSON with the
/// versions, the stamps and the index, and then the calls.
namespace conform {

/// Raise it with any change to which calls are recorded or how they are encoded.
inline constexpr int kRecorderVersion = 1;

/// `calls` has each operator's MessagePack list. The file stays valid while the `sources` keep their sizes
/// and times. It is renamed into place when whole. Throws HarnessError.
void write_sweep(const std::filesystem::path& folder, const std::string& sweep,
                 const std::map<std::string, std::string>& calls, const std::vector<std::string>& sources);

/// Nothing when the file is missing, damaged or out of date.
std::optional<SweepIndex> read_sweep(const std::filesystem::path& folder, const std::string& sweep);

}  // namespace conform
