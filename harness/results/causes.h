#pragma once

#include <string>
#include <vector>

#include "harness/results/run.h"

namespace conform {

/// One defect, with the cases that it breaks. It points into the run, which must outlive it.
struct Cause {
  std::string title;
  std::string symbol;
  std::string advice;
  const Result* example = nullptr;   ///< The failure that shows it most directly.
  std::vector<const Result*> cases;  ///< The failed ones, and then those that they block.
  size_t failed = 0;
  bool is_known = false;  ///< The baseline expects all its failures.
};

/// Every fault is in one. The most important comes first: new before known, what fails the gate before a
/// warning, silent wrong data and crashes before errors, and then the one with most cases.
std::vector<Cause> find_causes(const Run& run);

}  // namespace conform
