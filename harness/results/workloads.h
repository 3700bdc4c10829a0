#pragma once

#include <string>
#include <vector>

#include "harness/results/run.h"

namespace conform {

/// What a run shows of one recorded program. It points into the run, which must outlive it.
struct WorkloadSummary {
  std::string name;
  int64_t uses = 0;
  int64_t checked = 0;
  int64_t fell_back = 0;
  std::vector<std::pair<std::string, int64_t>> missing;  ///< With their uses, the most used first.
  const Result* first_wrong = nullptr;

  /// "wrong", "cannot run", "runs", or "unknown" when some calls were not checked.
  const char* verdict() const;
};

std::vector<WorkloadSummary> summarize_workloads(const Run& run);

}  // namespace conform
