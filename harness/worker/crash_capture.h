#pragma once

#include <filesystem>

/// What the supervisor can still read after a worker has crashed or hung.
namespace conform {

/// Maps the folder's step page, and writes the native stack to its stack file on a fatal signal or on
/// request. Handlers that were installed before, such as Python's, run afterwards.
void capture_crashes(const std::filesystem::path& folder);

}  // namespace conform
