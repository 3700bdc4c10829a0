#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <optional>

#include "harness/catalog/arithmetic.h"
#include "harness/device/runtime.h"

namespace conform {

/// The precision that the vendor declares, and that which the device is seen to have. Each measurement is
/// made once, when it is first asked for.
class DeviceArithmetic {
 public:
  struct Measurement {
    int bits = kFullPrecision;
    std::string seen_in;  ///< The operator with the fewest bits.
    /// Why no operator could be measured. One that is simply wrong is for its own cases to report.
    std::string failure;
  };

  DeviceArithmetic(Runtime& runtime, c10::Device device, const Arithmetic& declared)
      : runtime_(runtime), device_(device), declared_(declared) {}

  const Arithmetic& declared() const { return declared_; }
  /// The fewest among these products.
  int declared_bits(const std::set<Product>& products) const;
  int measured_bits(const std::set<Product>& products);

  const Measurement& measure(Product product);
  /// Nothing when the device has no arithmetic to tell by.
  std::optional<bool> flushes_subnormals();

 private:
  Runtime& runtime_;
  c10::Device device_;
  Arithmetic declared_;
  std::map<Product, Measurement> measurements_;
  std::optional<std::optional<bool>> flushes_;
};

bool has_subnormals(const at::Tensor& host);

}  // namespace conform
