#include "harness/device/device.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>

#include <algorithm>

namespace conform {
namespace {

using Key = c10::DispatchKey;

/// PyTorch has no hooks for the CPU, and knows these answers without any.
struct HostHooks : at::AcceleratorHooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  at::Generator getNewGenerator(c10::DeviceIndex /*index*/) const override {
    return at::detail::createCPUGenerator();
  }
};

DeviceUnderTest chosen{c10::kPrivateUse1, Key::PrivateUse1, Key::AutogradPrivateUse1,
                       Key::AutocastPrivateUse1};

}  // namespace

const DeviceUnderTest& device_under_test() { return chosen; }

void choose_device_type(const std::string& name) {
  if (name == "cuda") {
    chosen = {c10::kCUDA, Key::CUDA, Key::AutogradCUDA, Key::AutocastCUDA};
  } else if (name == "cpu") {
    chosen = {c10::kCPU, Key::CPU, Key::AutogradCPU, Key::AutocastCPU};
  }
}

bool DeviceUnderTest::has_hooks() const { return is_built_in() || at::isPrivateUse1HooksRegistered(); }

const at::AcceleratorHooksInterface& DeviceUnderTest::hooks() const {
  static const HostHooks host_hooks;
  return is_host() ? host_hooks : at::globalContext().getAcceleratorHooksInterface(type);
}

void DeviceUnderTest::initialize_hooks() const {
  if (has_hooks()) {
    at::globalContext().lazyInitDevice(type);
  }
}

bool same_device(c10::Device found, c10::Device wanted) {
  return found.type() == wanted.type() && std::max<int>(found.index(), 0) == std::max<int>(wanted.index(), 0);
}

}  // namespace conform
