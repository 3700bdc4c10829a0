#pragma once

#include <string>
#include <vector>

#include "harness/results/run.h"

namespace conform {

/// What a run shows of one recorded program. It points into the run, which must outlive it.
struct WorkloadSummary {
  std::string name;
  size_t cases = 0;
  int64_t uses = 0;
  int64_t checked = 0;
  int64_t computing = 0;
  int64_t fell_back = 0;
  int64_t scaled = 0;
  int64_t merged = 0;
  std::vector<std::pair<std::string, int64_t>> missing;  ///< With their uses, the most used first.
  const Result* first_wrong = nullptr;
  const Result* first_unchecked = nullptr;

  /// "wrong", "cannot run", "runs", or "unknown" when some calls were not checked.
  const char* verdict() const;
};

std::vector<WorkloadSummary> summarize_workloads(const Run& run);

/// Of a wrong call, whose result has the facts of a workload.
CallSite site_of(const Result& result);

bool is_required_workload(const GatePolicy& policy, const std::string& name);
/// Throws InputError for a glob of --require-workload that matches no workload of the run.
void check_required_workloads(const Run& run);

}  // namespace conform
