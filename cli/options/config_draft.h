#pragma once

#include <filesystem>
#include <string>

#include "cli/options/arguments.h"

namespace conform {

/// A config for the file at `path` that loads the backend as `arguments` did, and declares what `run` found.
std::string draft_config(const Arguments& arguments, const Run& run, const std::filesystem::path& path);

}  // namespace conform
