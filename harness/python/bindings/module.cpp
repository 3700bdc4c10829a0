// openreg_conform._native; _native.pyi describes it.

#include <ATen/Context.h>
#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include "harness/device/device.h"
#include "harness/protocol/protocol.h"
#include "harness/python/bindings/python_runtime.h"
#include "harness/worker/serve.h"

PYBIND11_MODULE(_native, module) {
  using Unlocked = py::call_guard<py::gil_scoped_release>;
  conform::bind_probe(module);
  conform::bind_calls(module);
  conform::bind_recorder(module);
  conform::bind_shadow(module);

  module.attr("STACK_SIGNAL") = conform::protocol::stack_signal();
  module.def(
      "serve",
      [](const std::vector<std::string>& arguments) {
        conform::PythonRuntime runtime;
        return conform::serve(runtime, arguments);
      },
      Unlocked());

  using conform::device_under_test;
  module.def("device_name", [] { return device_under_test().name(); });
  module.def("dispatch_key", [] { return c10::toString(device_under_test().key); });
  module.def("has_profiler_stubs", [] { return device_under_test().has_profiler_stubs(); });
  module.def("has_profiler_plugin", [] { return device_under_test().has_profiler_plugin(); });
  module.def("has_guard", [] { return device_under_test().has_guard(); });
  module.def("device_count", [] { return int{device_under_test().guard().deviceCount()}; }, Unlocked());
  module.def(
      "current_device", [] { return std::max<int>(device_under_test().guard().getDevice().index(), 0); },
      Unlocked());
  module.def(
      "set_device", [](int index) { device_under_test().guard().setDevice(device_under_test().at(index)); },
      Unlocked());
  module.def("initialize_hooks", [] { device_under_test().initialize_hooks(); }, Unlocked());
  module.def(
      "default_generator",
      [](int index) -> at::Generator {
        return at::globalContext().defaultGenerator(device_under_test().at(index));
      },
      Unlocked());
}
