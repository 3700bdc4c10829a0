#pragma once

#include "harness/supervisor/options.h"

namespace conform {

/// Leads the native host to the libtorch of the environment, and marks the host unfit when the one that it
/// would load is not the version that it was built for. It cannot check that itself: it would not start.
void choose_libtorch(WorkerOptions& worker);

}  // namespace conform
