#pragma once

#include <string>

#include "cli/options/arguments.h"
#include "harness/supervisor/options.h"

namespace conform {

/// The Python that every repro script of a run starts with. It loads the backend as the workers did, defines
/// DEVICES and the helpers, and needs nothing of the harness.
std::string script_opening(const Arguments& arguments, const WorkerOptions& worker,
                           const BackendInfo& backend);

}  // namespace conform
