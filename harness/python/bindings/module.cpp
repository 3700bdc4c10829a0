// openreg_conform._native; _native.pyi describes it.

#include <ATen/Context.h>
#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include "harness/device/backend.h"
#include "harness/protocol/protocol.h"
#include "harness/python/bindings/python_runtime.h"
#include "harness/worker/serve.h"

namespace {

c10::Device device_at(int index) { return {c10::kPrivateUse1, static_cast<c10::DeviceIndex>(index)}; }

const c10::impl::DeviceGuardImplInterface& guard() {
  return *c10::impl::getDeviceGuardImpl(c10::kPrivateUse1);
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  using Unlocked = py::call_guard<py::gil_scoped_release>;
  conform::bind_probe(module);
  conform::bind_calls(module);
  conform::bind_profiler(module);
  conform::bind_recorder(module);

  module.attr("STACK_SIGNAL") = conform::protocol::stack_signal();
  module.def(
      "serve",
      [](const std::vector<std::string>& arguments) {
        conform::PythonRuntime runtime;
        return conform::serve(runtime, arguments);
      },
      Unlocked());

  module.def("has_guard", [] { return c10::impl::hasDeviceGuardImpl(c10::kPrivateUse1); });
  module.def("device_count", [] { return int{guard().deviceCount()}; }, Unlocked());
  module.def("current_device", [] { return std::max<int>(guard().getDevice().index(), 0); }, Unlocked());
  module.def("set_device", [](int index) { guard().setDevice(device_at(index)); }, Unlocked());
  module.def("initialize_hooks", conform::initialize_hooks, Unlocked());
  module.def(
      "default_generator",
      [](int index) -> at::Generator { return at::globalContext().defaultGenerator(device_at(index)); },
      Unlocked());
}
