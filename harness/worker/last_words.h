#pragma once

#include <filesystem>
#include <string_view>

/// What the supervisor can still read after a worker has crashed or hung.
namespace conform {

/// Maps the folder's step page, and writes the native stack to its stack file on a fatal signal or on
/// request. Handlers that were installed before, such as Python's, run afterwards.
void record_last_words(const std::filesystem::path& folder);

/// Says what the worker is about to do. Costs no system call.
void publish_step(std::string_view label);

}  // namespace conform
