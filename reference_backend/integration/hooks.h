// The hooks: what ATen asks of an accelerator outside any operator.
//
// PyTorch runs init() once, before pinning or using a generator, but not before making a tensor. isBuilt
// and isAvailable must neither throw nor initialise, or a process that only asks could no longer fork.
// Backward asks hasPrimaryContext for each device. The device functions must agree with the guard.
#pragma once

#include <ATen/detail/PrivateUse1HooksInterface.h>

namespace openreg::reference {

class Hooks : public at::PrivateUse1HooksInterface {
 public:
  void init() const override;
  bool isBuilt() const override;
  bool isAvailable() const override;
  bool hasPrimaryContext(c10::DeviceIndex index) const override;

  c10::DeviceIndex deviceCount() const override;
  c10::DeviceIndex getCurrentDevice() const override;
  void setCurrentDevice(c10::DeviceIndex index) const override;
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override;
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override;

  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override;
  at::Generator getNewGenerator(c10::DeviceIndex index) const override;

  at::Allocator* getPinnedMemoryAllocator() const override;
  bool isPinnedPtr(const void* data) const override;
  at::Device getDeviceFromPtr(void* data) const override;
  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override;
};

/// Initialises the device, and lets ATen know: until then it calls no pointer pinned.
void lazy_init();

}  // namespace openreg::reference
