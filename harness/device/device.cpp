#include "harness/device/device.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>

#include <algorithm>

namespace conform {
namespace {

using Key = c10::DispatchKey;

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

bool DeviceUnderTest::has_hooks() const {
  return is_built_in() ? !is_host() : at::isPrivateUse1HooksRegistered();
}

const at::AcceleratorHooksInterface& DeviceUnderTest::hooks() const {
  TORCH_CHECK_NOT_IMPLEMENTED(!is_host(), "the CPU has no accelerator hooks");
  return at::globalContext().getAcceleratorHooksInterface(type);
}

void DeviceUnderTest::initialize_hooks() const {
  if (has_hooks()) {
    at::globalContext().lazyInitDevice(type);
  }
}

at::Generator DeviceUnderTest::new_generator(c10::Device device) const {
  return is_host() ? at::detail::createCPUGenerator() : hooks().getNewGenerator(device.index());
}

bool same_device(c10::Device found, c10::Device wanted) {
  return found.type() == wanted.type() && std::max<int>(found.index(), 0) == std::max<int>(wanted.index(), 0);
}

}  // namespace conform
