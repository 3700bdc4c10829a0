#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/catalog/operators/sample_sets.h"

/// The cached calls of one sample set: a line with the checksum of all that follows, a line of JSON with the
/// versions, the stamps and the index, and then the calls.
namespace conform {

/// Raise it with any change to which calls are recorded or how they are encoded.
inline constexpr int kRecorderVersion = 3;

/// Any file of this shape. It is renamed into place when whole. Throws HarnessError.
void write_indexed_file(const std::filesystem::path& path, const std::string& header,
                        const std::string& body);
/// Its header, and where its body starts. Nothing when the checksum is wrong.
std::optional<std::pair<std::string_view, size_t>> split_indexed_file(std::string_view bytes);

/// `calls` has each operator's MessagePack list. The file stays valid while the `sources` keep their sizes
/// and times. Throws HarnessError.
void write_sample_set(const std::filesystem::path& folder, const std::string& sample_set,
                      const std::map<std::string, std::string>& calls,
                      const std::vector<std::string>& sources);

/// Nothing when the file is missing, damaged or out of date.
std::optional<SampleSetIndex> read_sample_set(const std::filesystem::path& folder,
                                              const std::string& sample_set);

}  // namespace conform
