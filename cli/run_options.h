#pragma once

#include "cli/arguments.h"
#include "harness/supervisor/options.h"

namespace conform {

/// Whether the workers run without Python.
bool is_native(const Arguments& arguments);

/// The host and its environment alone. Throws InputError.
WorkerOptions host_options(const Arguments& arguments);

/// Finds the backends, the host and the launcher that the arguments name, and builds the rerun command.
/// Throws InputError for whatever can be seen to be wrong before a worker starts.
SupervisorOptions supervisor_options(const Arguments& arguments);

}  // namespace conform
