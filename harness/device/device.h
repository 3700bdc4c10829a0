#pragma once

#include <ATen/core/Generator.h>
#include <ATen/detail/AcceleratorHooksInterface.h>
#include <c10/core/DispatchKey.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <string>

namespace conform {

/// The device that this process checks: PrivateUse1, unless a built-in one has been chosen. Everything else
/// in the harness asks this, and names no device type.
struct DeviceUnderTest {
  c10::DeviceType type;
  c10::DispatchKey key;
  c10::DispatchKey autograd_key;
  c10::DispatchKey autocast_key;

  bool is_built_in() const { return type != c10::kPrivateUse1; }
  /// Whether it is the CPU, so that being on the device and being on the host are the same.
  bool is_host() const { return type == c10::kCPU; }

  /// As in torch.<name>.
  std::string name() const { return c10::DeviceTypeName(type, /*lower_case=*/true); }
  /// As its tensors report it, and so with no index for the CPU.
  c10::Device at(int64_t index) const {
    return {type, static_cast<c10::DeviceIndex>(is_host() ? -1 : index)};
  }
  /// Its key for sparse, nested or quantized tensors.
  c10::DispatchKey key_for(c10::DispatchKey functionality) const {
    return c10::toRuntimePerBackendFunctionalityKey(functionality, c10::toBackendComponent(key));
  }

  bool has_guard() const { return c10::impl::hasDeviceGuardImpl(type); }
  const c10::impl::DeviceGuardImplInterface& guard() const { return *c10::impl::getDeviceGuardImpl(type); }

  bool has_hooks() const;
  /// Without any, it throws what `says_unimplemented` knows.
  const at::AcceleratorHooksInterface& hooks() const;
  /// Runs the `init` of its hooks, once, if it has any. Creating a tensor does not.
  void initialize_hooks() const;

  // What it has registered with the profiler, which Python cannot ask.
  bool has_profiler_stubs() const;
  bool has_profiler_plugin() const;
};

const DeviceUnderTest& device_under_test();
inline c10::DeviceType device_type() { return device_under_test().type; }

/// Call it before the backend is loaded. `name` is that of --device-type, or empty.
void choose_device_type(const std::string& name);

/// Whether a tensor that reports `found` is on `wanted`. Backends with one device may report no index.
bool same_device(c10::Device found, c10::Device wanted);

}  // namespace conform
