#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

#include "harness/results/result.h"

namespace conform {

/// Which observation of an invocation is meant.
struct Claim {
  Check check = Check::none;
  size_t index = 0;  ///< Of the result, gradient, buffer or argument.

  bool operator==(const Claim&) const = default;
};

/// What a check computes from a call's results before it compares, such as the product of some factors.
struct Derivation {
  std::function<at::Tensor(const std::vector<at::Tensor>& results)> compute;
  std::vector<at::Tensor>
      example;  ///< Results that it works on. A script repeats the calls that it makes on these.
};

/// What is wrong with an invocation, and all that a script needs to make the same check.
struct Finding {
  Claim claim;
  Evidence evidence;
  at::Tensor allowed;  ///< For values: how far each may be from the CPU's. Undefined for not at all.
  at::Tensor wrong;    ///< For values: which are wrong.
  Derivation derivation;
  int64_t period_start = 0;         ///< Of a tiled call: where on its long axis the wrong values are.
  std::vector<std::string> copies;  ///< As in Result.
  nlohmann::json settings;          ///< The other arguments of that check in checks.py.
};

}  // namespace conform
