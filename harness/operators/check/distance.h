#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "harness/catalog/arithmetic.h"
#include "harness/numerics/dtypes.h"
#include "harness/numerics/tolerances.h"
#include "harness/operators/program/policy.h"

/// How far a device's values may be from the CPU's; docs/numerics.md has the reasons. Tensors are contiguous,
/// on the host, and of one shape.
namespace conform {

struct Rule {
  Compare compare = Compare::accumulated;
  at::ScalarType precision = at::kFloat;
  int product_bits = kFullPrecision;
  bool is_gradient = false;
  bool near_zero = false;  ///< Small results must be as precise as large ones.
  bool inputs_are_finite = true;
  double largest_input = 0;
  int64_t terms = 1;  ///< About how many numbers go into one result.
  Allowance vendor;
};

struct Expectation {
  at::Tensor cpu;
  at::Tensor wide;                   ///< From the same inputs in float64. May be undefined.
  std::vector<at::Tensor> jittered;  ///< The same, with each input moved by one rounding.
};

struct Distance {
  at::Tensor wrong;    ///< Bool.
  at::Tensor allowed;  ///< Float64: how far from the CPU's each element may be. Undefined for not at all.
};

bool same_bits(const at::Tensor& left, const at::Tensor& right);
/// Nothing when every element is near enough. A fuller expectation only ever allows more.
std::optional<Distance> measure(const at::Tensor& found, const Expectation& expected, const Rule& rule);

}  // namespace conform
