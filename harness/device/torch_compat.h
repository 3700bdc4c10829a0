#pragma once

// All that differs between PyTorch versions in the harness's C++.

#include <c10/core/Stream.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/version.h>

#include "harness/device/device.h"

#define CONFORM_TORCH_AT_LEAST(major, minor) \
  (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= (major) * 100 + (minor))

#if CONFORM_TORCH_AT_LEAST(2, 12)
#include <ATen/core/GraphImplInterface.h>
#endif

namespace conform {

#if CONFORM_TORCH_AT_LEAST(2, 16)
inline constexpr c10::EventFlag kTimingFlag = c10::EventFlag::TIMING;
#else
inline constexpr c10::EventFlag kTimingFlag = c10::EventFlag::BACKEND_DEFAULT;
#endif

inline bool has_graph_capture() {
#if CONFORM_TORCH_AT_LEAST(2, 12)
  return at::has_graph_impl(device_type());
#else
  return false;
#endif
}

/// Whether the current stream's work goes into a graph, and does not run.
inline bool is_capturing() {
#if CONFORM_TORCH_AT_LEAST(2, 12)
  const c10::impl::DeviceGuardImplInterface& guard = device_under_test().guard();
  return has_graph_capture() && guard.getStream(guard.getDevice()).is_capturing();
#else
  return false;
#endif
}

/// Null where PyTorch cannot ask for one.
inline void* native_handle([[maybe_unused]] const c10::Stream& stream) {
#if CONFORM_TORCH_AT_LEAST(2, 11)
  return stream.native_handle();
#else
  return nullptr;
#endif
}

}  // namespace conform
