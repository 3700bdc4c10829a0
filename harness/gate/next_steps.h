#pragma once

#include <string>
#include <vector>

#include "harness/results/run.h"

namespace conform {

/// One thing to fix or to write.
struct NextStep {
  std::string title;
  std::string symbol;
  std::string advice;
  std::string reference;  ///< As in Requirement.
  const Result* example = nullptr;
  bool is_missing_kernel = false;
  size_t cases = 0;                 ///< That wait for it.
  std::set<std::string> workloads;  ///< The same.
};

/// The first profile that the run does not show to be met; for a shadowed program, its name.
std::string default_goal(const Run& run);

/// What stands between the run and a profile or a workload, in the order in which to take it: faults by their
/// causes, then absent capabilities, missing kernels and refused calls. Throws InputError for another goal.
std::vector<NextStep> next_steps(const Run& run, const std::string& goal);

}  // namespace conform
