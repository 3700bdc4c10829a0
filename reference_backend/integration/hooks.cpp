#include "reference_backend/integration/hooks.h"

#include <ATen/Context.h>
#include <ATen/core/CachingHostAllocator.h>

#include "reference_backend/integration/generator.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/parts.h"
#include "reference_backend/runtime/device.h"
#include "reference_backend/runtime/memory.h"

namespace openreg::reference {

void lazy_init() {
  runtime::initialize();
  if (installed().hooks != nullptr) {
    at::globalContext().lazyInitDevice(c10::kPrivateUse1);
  }
}

void Hooks::init() const { runtime::initialize(); }

bool Hooks::isBuilt() const { return true; }

bool Hooks::isAvailable() const { return deviceCount() > 0; }

bool Hooks::hasPrimaryContext(c10::DeviceIndex index) const {
  return runtime::is_initialized() && index >= 0 && index < deviceCount();
}

c10::DeviceIndex Hooks::deviceCount() const { return installed().guard->deviceCount(); }

c10::DeviceIndex Hooks::getCurrentDevice() const { return installed().guard->getDevice().index(); }

void Hooks::setCurrentDevice(c10::DeviceIndex index) const { installed().guard->setDevice(device_at(index)); }

c10::DeviceIndex Hooks::exchangeDevice(c10::DeviceIndex index) const {
  return installed().guard->exchangeDevice(device_at(index)).index();
}

// The "maybe" spares a device the creation of a context, which switching never causes here.
c10::DeviceIndex Hooks::maybeExchangeDevice(c10::DeviceIndex index) const { return exchangeDevice(index); }

const at::Generator& Hooks::getDefaultGenerator(c10::DeviceIndex index) const {
  if (installed().make_generator == nullptr) {
    return PrivateUse1HooksInterface::getDefaultGenerator(index);
  }
  return default_generator(index);
}

at::Generator Hooks::getNewGenerator(c10::DeviceIndex index) const {
  if (installed().make_generator == nullptr) {
    return PrivateUse1HooksInterface::getNewGenerator(index);
  }
  return new_generator(index);
}

at::Allocator* Hooks::getPinnedMemoryAllocator() const {
  at::HostAllocator* allocator = installed().host_allocator;
  return allocator != nullptr ? allocator : PrivateUse1HooksInterface::getPinnedMemoryAllocator();
}

bool Hooks::isPinnedPtr(const void* data) const { return runtime::is_pinned(data); }

at::Device Hooks::getDeviceFromPtr(void* data) const {
  if (data == nullptr) {
    return installed().guard->getDevice();
  }
  const auto device = runtime::device_of(data);
  TORCH_CHECK(device, "openreg: ", data, " does not point to device memory");
  return device_at(*device);
}

void Hooks::resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const {
  installed().resize_storage(storage, bytes);
}

}  // namespace openreg::reference
