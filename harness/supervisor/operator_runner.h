#pragma once

#include "harness/supervisor/worker_pool.h"

namespace conform {

/// Runs any case. For an operator case, it pins a lost worker on a call, and goes past the calls in which the
/// CPU's own kernel is lost. Throws as WorkerPool does.
Attempt run_case(WorkerPool& pool, const PlannedCase& planned, const CaseRequest& request);

}  // namespace conform
