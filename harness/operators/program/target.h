#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <functional>
#include <optional>
#include <set>

#include "harness/device/runtime.h"
#include "harness/numerics/device_arithmetic.h"

namespace conform {

/// The device, and what the capability checks have shown of it.
struct Target {
  Runtime& runtime;
  DeviceArithmetic& arithmetic;
  c10::Device device;
  std::optional<c10::Device> other_device;
  std::set<c10::ScalarType> dtypes;  ///< Those that it supports, of the ones that have a capability.
  bool has_storage = false;
  bool has_autograd = false;
  bool has_generator = false;
  bool can_synchronize = false;
  bool reads_negated = false;
  bool reads_conjugated = false;
  bool allows_threads = false;
  /// The bytes that its tensors take. Null without memory statistics.
  std::function<int64_t()> allocated_bytes;
  /// Some devices drop all work after an error.
  std::function<bool()> is_healthy = [] { return true; };
};

}  // namespace conform
