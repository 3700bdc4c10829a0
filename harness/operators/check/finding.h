#pragma once

#include <ATen/core/Tensor.h>

#include <string>

#include "harness/results/result.h"

namespace conform {

/// What is wrong with a trial.
struct Finding {
  /// Which observation is wrong, as checks.py names it: "result 0", "buffer 1", "exception"...
  std::string claim;
  Evidence evidence;
  at::Tensor allowed;  ///< For values: how far each may be from the CPU's. Undefined for not at all.
  std::string python;  ///< For a property or a range: an expression in the results.
};

}  // namespace conform
