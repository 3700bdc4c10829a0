#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "harness/catalog/arithmetic.h"
#include "harness/numerics/dtypes.h"
#include "harness/numerics/tolerances.h"
#include "harness/operators/program/policy.h"

/// How far a device's values may be from the CPU's; docs/explanation/tolerances.md has the reasons. Tensors
/// are contiguous, on the host, and of one shape.
namespace conform {

struct Rule {
  Compare compare = Compare::accumulated;
  at::ScalarType precision = at::kFloat;
  int product_bits = kFullPrecision;
  bool is_gradient = false;
  bool near_zero = false;      ///< Small results must be as precise as large ones.
  bool adds_in_place = false;  ///< Halves are not accumulated in float32.
  bool relative = false;       ///< No terms cancel, so each result is its own scale.
  bool iterates = false;       ///< Each result goes through some multiple of `terms` roundings.
  bool may_overflow = false;   ///< Some order of its products has no finite result.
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
  double tolerance_used = 0;
};

/// Nothing when every element is near enough. A fuller expectation only ever allows more.
/// `tolerance_used` is then raised to the largest error, as a share of what was allowed.
std::optional<Distance> measure(const at::Tensor& found, const Expectation& expected, const Rule& rule,
                                double* tolerance_used = nullptr);

/// Whether many 16-bit values are smaller in magnitude than the CPU's, and hardly any is larger.
bool leans_toward_zero(const at::Tensor& found, const at::Tensor& cpu);
/// Whether they are the float64 values with their last bits cut off, where rounding gives others.
bool is_truncated(const at::Tensor& found, const at::Tensor& wide);

}  // namespace conform
