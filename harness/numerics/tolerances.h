#pragma once

#include <c10/core/ScalarType.h>

#include <algorithm>
#include <cmath>

namespace conform {

/// A binary floating-point format with infinities.
struct FloatFormat {
  int exponent_bits = 0;
  int fraction_bits = 0;

  /// The spacing of its numbers at 1.
  double epsilon() const { return std::ldexp(1.0, -fraction_bits); }
  double smallest_normal() const { return std::ldexp(1.0, 2 - (1 << (exponent_bits - 1))); }
  double largest() const { return std::ldexp(2 - epsilon(), (1 << (exponent_bits - 1)) - 1); }
};

/// A row of the table that probes and operator cases share. docs/explanation/tolerances.md has the formulas
/// that use it.
struct Precision {
  FloatFormat format;
  double elementwise = 0;  ///< The relative error of one operation on an element.
  double accumulated = 0;  ///< That of a sum or a product of matrices, relative to the largest element.
};

/// What a vendor's config allows on top of the table.
struct Allowance {
  double relative = 0;
  double absolute = 0;
};

inline Precision precision_of(c10::ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
    case c10::kDouble:
      return {{11, 52}, 1e-9, 1e-9};
    case c10::kFloat:
      return {{8, 23}, 8e-6, 2e-5};
    case c10::kHalf:
      return {{5, 10}, 2e-3, 3e-3};
    default:
      // bfloat16. Less than a step of any narrower format, which must therefore be exact.
      return {{8, 7}, 1.6e-2, 2.4e-2};
  }
}

/// With products whose operands keep only so many fraction bits. The errors are then as those of a 16-bit
/// format, in its units. Nothing rounds float64 so.
inline Precision precision_of(c10::ScalarType dtype, int product_bits) {
  const Precision usual = precision_of(dtype);
  if (product_bits >= usual.format.fraction_bits || c10::toRealValueType(dtype) == c10::kDouble) {
    return usual;
  }
  const FloatFormat format{usual.format.exponent_bits, product_bits};
  return {format, std::max(usual.elementwise, 2 * format.epsilon()),
          std::max(usual.accumulated, 3 * format.epsilon())};
}

inline double epsilon_of(c10::ScalarType dtype) { return precision_of(dtype).format.epsilon(); }

}  // namespace conform
