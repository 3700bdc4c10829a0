#pragma once

#include <filesystem>
#include <string>

#include "harness/results/run.h"

namespace conform {

/// Throws InputError, with the cause and the next step, unless `path` is a shared library for this machine.
void require_shared_library(const std::filesystem::path& path);

/// Where `failure` holds the dynamic loader's words, from a library or a module's import, puts their meaning
/// and the next step in their place. `library` is the file that was refused, if that is known.
void explain_loader_error(LoadFailure& failure, const std::string& library, const RuntimeInfo& host);

}  // namespace conform
