#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string>

#include "harness/catalog/arithmetic.h"
#include "harness/numerics/tolerances.h"
#include "harness/results/result.h"

/// Comparisons of host tensors. Each returns nothing when they agree, or the `expected`, `found`, `first`
/// and `hint` of the difference.
namespace conform {

/// How far a floating-point result may be from the CPU's. Integers are always exact.
enum class Tolerance {
  /// One operation on each element: a few units in the last place of that element.
  elementwise,
  /// Sums, products of matrices, gradients and training steps: relative to the largest element, and
  /// wide enough for another order of summation.
  accumulated,
};

std::optional<Evidence> compare_bits(const at::Tensor& found, const at::Tensor& expected);
std::optional<Evidence> compare_close(const at::Tensor& found, const at::Tensor& expected,
                                      Tolerance tolerance, Allowance vendor = {},
                                      int product_bits = kFullPrecision);
/// What compare_close allows.
Allowance allowance_around(const at::Tensor& expected, Tolerance tolerance, Allowance vendor,
                           int product_bits);

/// The difference, given a bool tensor that marks the wrong elements. Nothing when it marks none.
std::optional<Evidence> describe_wrong_elements(const at::Tensor& found, const at::Tensor& expected,
                                                const at::Tensor& wrong);

/// "float32 [4, 6]".
std::string describe_shape(const at::Tensor& tensor);

}  // namespace conform
