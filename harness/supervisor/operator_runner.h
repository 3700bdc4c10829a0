#pragma once

#include "harness/supervisor/worker_pool.h"

namespace conform {

/// Runs any case. For an operator case, it shrinks the program in which a worker is lost, and goes past those
/// in which the CPU's own kernel is. Throws as WorkerPool does.
Attempt run_case(WorkerPool& pool, const PlannedCase& planned, const CaseRequest& request);

}  // namespace conform
