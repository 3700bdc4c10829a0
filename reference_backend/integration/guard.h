// The device guard: how PyTorch's device-generic code reaches devices, streams and events.
//
// PyTorch expects the current device to be per thread, and the current stream per thread and device.
// Both exchange functions return the previous value. The noexcept ones run in destructors. Autograd calls
// deviceCount and setDevice even for a backward pass on the CPU, so those must not initialise the device.
#pragma once

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "reference_backend/integration/compat.h"
#include "reference_backend/runtime/stream.h"

namespace openreg::reference {

/// An event handle is a runtime::Event*.
class Guard : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override;

  c10::DeviceIndex deviceCount() const noexcept override;
  c10::Device getDevice() const override;
  void setDevice(c10::Device device) const override;
  void uncheckedSetDevice(c10::Device device) const noexcept override;
  c10::Device exchangeDevice(c10::Device device) const override;
  c10::DeviceCapability getDeviceCapability(c10::Device device) const override;
  void synchronizeDevice(c10::DeviceIndex index) const override;

  c10::Stream getStream(c10::Device device) const override;
  c10::Stream getDefaultStream(c10::Device device) const override;
  c10::Stream getNewStream(c10::Device device, int priority) const override;
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool high_priority) const override;
  c10::Stream exchangeStream(c10::Stream stream) const override;
  bool queryStream(const c10::Stream& stream) const override;
  void synchronizeStream(const c10::Stream& stream) const override;
  void recordDataPtrOnStream(const c10::DataPtr& data, const c10::Stream& stream) const override;
#if OPENREG_HAS_STREAM_NATIVE_HANDLE
  void* getStreamNativeHandle(c10::Stream stream) const override;
#endif
#if OPENREG_HAS_GRAPHS
  bool isStreamCapturing(const c10::Stream& stream) const override;
#endif
#if OPENREG_HAS_WAIT_STREAM
  uint64_t getStreamCaptureId(const c10::Stream& stream) const override;
  void waitStream(const c10::Stream& waiter, const c10::Stream& source) const override;
#endif

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex event_device,
              c10::EventFlag flag) const override;
  void block(void* event, const c10::Stream& stream) const override;
  bool queryEvent(void* event) const override;
  void synchronizeEvent(void* event) const override;
  double elapsedTime(void* start, void* end, c10::DeviceIndex index) const override;
  void destroyEvent(void* event, c10::DeviceIndex index) const noexcept override;
};

c10::Device device_at(int index);

/// The index itself, or the current device for -1. Throws if there is no such device.
c10::DeviceIndex resolve_index(c10::DeviceIndex index);

/// Throws for a stream of another backend, or one that was never handed out.
runtime::Stream to_runtime(c10::Stream stream);
c10::Stream to_torch(runtime::Stream stream);

/// The current stream of a device, according to the installed guard.
runtime::Stream current_stream(c10::Device device);

}  // namespace openreg::reference
