#include "reference_backend/integration/guard.h"

#include <array>

#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/launch.h"
#include "reference_backend/integration/parts.h"
#include "reference_backend/runtime/capture.h"
#include "reference_backend/runtime/device.h"

namespace openreg::reference {
namespace {

thread_local std::array<int, runtime::max_devices> current_stream_ids{};

c10::DeviceIndex index_of(c10::Device device) {
  TORCH_CHECK(device.is_privateuseone(), "openreg: expected one of its own devices, but got ", device);
  return resolve_index(device.index());
}

runtime::Event& as_event(void* handle) { return *static_cast<runtime::Event*>(handle); }

}  // namespace

c10::Device device_at(int index) { return {c10::kPrivateUse1, static_cast<c10::DeviceIndex>(index)}; }

c10::DeviceIndex resolve_index(c10::DeviceIndex index) {
  const c10::DeviceIndex resolved = index == -1 ? installed().guard->getDevice().index() : index;
  runtime::check_device(resolved);
  return resolved;
}

runtime::Stream to_runtime(c10::Stream stream) {
  const c10::DeviceIndex device = index_of(stream.device());
  TORCH_CHECK(stream.id() >= 0 && stream.id() < runtime::streams_per_device, "openreg: there is no ", stream);
  return {device, static_cast<int>(stream.id())};
}

c10::Stream to_torch(runtime::Stream stream) {
  return c10::Stream(c10::Stream::UNSAFE, device_at(stream.device), stream.id);
}

runtime::Stream current_stream(c10::Device device) {
  return to_runtime(installed().guard->getStream(device));
}

c10::DeviceType Guard::type() const { return c10::kPrivateUse1; }

c10::DeviceIndex Guard::deviceCount() const noexcept {
  return static_cast<c10::DeviceIndex>(runtime::device_count());
}

c10::Device Guard::getDevice() const { return device_at(runtime::current_device()); }

void Guard::setDevice(c10::Device device) const { runtime::set_device(index_of(device)); }

void Guard::uncheckedSetDevice(c10::Device device) const noexcept {
  if (device.has_index() && device.index() < runtime::device_count()) {
    runtime::set_device(device.index());
  }
}

c10::Device Guard::exchangeDevice(c10::Device device) const {
  const c10::Device previous = getDevice();
  setDevice(device);
  return previous;
}

c10::DeviceCapability Guard::getDeviceCapability(c10::Device device) const {
  using enum c10::ScalarType;
  index_of(device);
  // A default-constructed value claims every dtype, the quantized ones included.
  c10::DeviceCapability capability;
  capability.capability_data.capability_bits = 0;
  for (const c10::ScalarType dtype :
       {Bool,          Byte,        Char,          Short,           Int,
        Long,          UInt16,      UInt32,        UInt64,          Half,
        BFloat16,      Float,       Double,        ComplexHalf,     ComplexFloat,
        ComplexDouble, Float8_e5m2, Float8_e4m3fn, Float8_e5m2fnuz, Float8_e4m3fnuz}) {
    capability.capability_data.capability_bits |= uint64_t{1} << static_cast<int>(dtype);
  }
  return capability;
}

void Guard::synchronizeDevice(c10::DeviceIndex index) const {
  runtime::synchronize_device(resolve_index(index));
}

c10::Stream Guard::getStream(c10::Device device) const {
  const c10::DeviceIndex index = index_of(device);
  return to_torch({index, current_stream_ids[index]});
}

c10::Stream Guard::getDefaultStream(c10::Device device) const { return to_torch({index_of(device), 0}); }

// A priority is a hint, and this device has no use for it.
c10::Stream Guard::getNewStream(c10::Device device, int /*priority*/) const {
  return to_torch(runtime::next_stream(index_of(device)));
}

c10::Stream Guard::getStreamFromGlobalPool(c10::Device device, bool high_priority) const {
  return getNewStream(device, high_priority ? -1 : 0);
}

c10::Stream Guard::exchangeStream(c10::Stream stream) const {
  const runtime::Stream next = to_runtime(stream);
  return to_torch({next.device, std::exchange(current_stream_ids[next.device], next.id)});
}

bool Guard::queryStream(const c10::Stream& stream) const { return runtime::query(to_runtime(stream)); }

void Guard::synchronizeStream(const c10::Stream& stream) const { runtime::synchronize(to_runtime(stream)); }

void Guard::recordDataPtrOnStream(const c10::DataPtr& data, const c10::Stream& stream) const {
  record_use(data, stream);
}

#if OPENREG_HAS_STREAM_NATIVE_HANDLE
void* Guard::getStreamNativeHandle(c10::Stream stream) const {
  return runtime::native_handle(to_runtime(stream));
}
#endif

#if OPENREG_HAS_GRAPHS
bool Guard::isStreamCapturing(const c10::Stream& stream) const {
  return runtime::is_initialized() && runtime::capture_id(to_runtime(stream)) != 0;
}
#endif

#if OPENREG_HAS_WAIT_STREAM
uint64_t Guard::getStreamCaptureId(const c10::Stream& stream) const {
  return runtime::is_initialized() ? runtime::capture_id(to_runtime(stream)) : 0;
}

void Guard::waitStream(const c10::Stream& waiter, const c10::Stream& source) const {
  make_wait(to_runtime(waiter), to_runtime(source));
}
#endif

void Guard::record(void** event, const c10::Stream& stream, c10::DeviceIndex event_device,
                   c10::EventFlag flag) const {
  TORCH_CHECK(event_device == -1 || event_device == stream.device_index(), "openreg: an event of ",
              device_at(event_device), " cannot be recorded on a stream of ", stream.device());
  const runtime::Stream target = to_runtime(stream);
  if (*event == nullptr) {
    *event = new runtime::Event(asks_for_timing(flag));
  }
  as_event(*event).record(target);
}

void Guard::block(void* event, const c10::Stream& stream) const {
  if (event != nullptr) {
    as_event(event).block(to_runtime(stream));
  }
}

bool Guard::queryEvent(void* event) const { return event == nullptr || as_event(event).query(); }

void Guard::synchronizeEvent(void* event) const {
  if (event != nullptr) {
    as_event(event).synchronize();
  }
}

double Guard::elapsedTime(void* start, void* end, c10::DeviceIndex /*index*/) const {
  TORCH_CHECK(start != nullptr && end != nullptr, "openreg: elapsed time needs two recorded events");
  return as_event(start).milliseconds_until(as_event(end));
}

void Guard::destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept {
  delete static_cast<runtime::Event*>(event);
}

}  // namespace openreg::reference
