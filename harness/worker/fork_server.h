#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

#include "harness/device/runtime.h"

namespace conform {

/// Forks a worker for each of the supervisor's requests. Returns a worker's folder in that worker, and
/// nothing in the parent once the requests have ended.
std::optional<std::filesystem::path> serve_forks(Runtime& runtime, const std::filesystem::path& folder,
                                                 pid_t supervisor);

}  // namespace conform
