#pragma once

#include "harness/supervisor/worker_pool.h"

namespace conform {

/// Runs any case, and finds out whose fault a lost worker is. An operator case goes on in a new worker,
/// within limits, and the program in which one was lost is shrunk. Throws as WorkerPool does.
Attempt run_case(WorkerPool& pool, const PlannedCase& planned, const CaseRequest& request);

}  // namespace conform
