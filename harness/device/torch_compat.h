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

// No case calls the next three on a PyTorch that lacks what they use.

inline void while_capturing([[maybe_unused]] const std::function<void()>& work) {
#if CONFORM_TORCH_AT_LEAST(2, 12)
  const std::unique_ptr<at::GraphImplInterface> graph = at::create_graph_impl(device_type());
  graph->capture_begin();
  work();
  graph->capture_end();
#endif
}

inline uint64_t capture_id([[maybe_unused]] const c10::Stream& stream) {
#if CONFORM_TORCH_AT_LEAST(2, 16)
  return device_under_test().guard().getStreamCaptureId(stream);
#else
  return 0;
#endif
}

inline void wait_stream([[maybe_unused]] const c10::Stream& waiter,
                        [[maybe_unused]] const c10::Stream& source) {
#if CONFORM_TORCH_AT_LEAST(2, 16)
  device_under_test().guard().waitStream(waiter, source);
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
