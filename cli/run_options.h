#pragma once

#include "cli/arguments.h"
#include "harness/supervisor/options.h"

namespace conform {

/// Finds the backends, the host and the launcher that the arguments name, and builds the rerun command.
/// Throws InputError for whatever can be seen to be wrong before a worker starts.
SupervisorOptions supervisor_options(const Arguments& arguments);

}  // namespace conform
