#pragma once

#include <ATen/core/CachingHostAllocator.h>
#include <ATen/ops/empty.h>
#include <c10/core/CachingDeviceAllocator.h>

#include "harness/device/device.h"

namespace conform {

/// Null for a plain allocator. The case must need `storage`.
inline c10::DeviceAllocator* device_allocator() {
  return dynamic_cast<c10::DeviceAllocator*>(c10::GetAllocator(device_type()));
}

/// Null if none is registered, even where memory can be pinned.
inline at::HostAllocator* host_allocator() { return at::getHostAllocator(device_type()); }

inline at::Tensor empty_pinned(at::IntArrayRef sizes) {
  return at::empty(sizes, at::TensorOptions().pinned_memory(true));
}

}  // namespace conform
