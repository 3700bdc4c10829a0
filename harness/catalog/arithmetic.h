#pragma once

#include <nlohmann/json.hpp>

#include <set>
#include <string>
#include <string_view>

#include "harness/base/json_shape.h"

namespace conform {

enum class Product { matrix, convolution };

inline constexpr int kFullPrecision = 23;
inline constexpr int kLeastPrecision = 7;

/// How a device's arithmetic departs from IEEE float32, as the config's "precision" declares it.
struct Arithmetic {
  /// The fraction bits that the operands of a product keep.
  int products = kFullPrecision;
  int convolutions = kFullPrecision;
  bool flushes_subnormals = false;

  int bits(Product product) const { return product == Product::matrix ? products : convolutions; }
  /// "tf32 convolutions, subnormal numbers flushed". Empty for IEEE.
  std::string describe() const;

  bool operator==(const Arithmetic&) const = default;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Arithmetic, products, convolutions, flushes_subnormals)

Shape arithmetic_shape();
/// Throws InputError.
Arithmetic read_arithmetic(const JsonValue& precision);

/// Its key in the config, which is also what its case is named after.
const char* key_of(Product product);
/// "precision.products".
std::string precision_case(Product product);
/// As a config writes it: "tf32", or a number of bits that has no name.
nlohmann::json precision_value(int bits);

/// The products that an operator of this name is made of, as "aten::addmm".
std::set<Product> products_of(std::string_view name);

/// The message of a case that passes only at a precision that was measured.
inline constexpr const char* kUndeclaredPrecision =
    "passed only at a precision that the config does not declare";

}  // namespace conform
