#pragma once

#include <filesystem>
#include <string_view>

namespace conform {

/// Maps the step page of a worker's folder. Throws HarnessError.
void map_step_page(const std::filesystem::path& folder);

/// Says what the worker is about to do. Costs no system call.
void publish_step(std::string_view label);

}  // namespace conform
