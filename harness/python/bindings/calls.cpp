// The calls of an operator for Python probes; _native.pyi describes it.

#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include "harness/operators/generate/samples.h"
#include "harness/probe/probe.h"
#include "harness/python/bindings/python_runtime.h"

namespace conform {
namespace {

/// Dtypes, layouts and memory formats stay integers, which torch.ops accepts.
py::object to_python(const c10::IValue& value) {
  if (value.isList()) {
    py::list items;
    for (const c10::IValue& item : value.toListRef()) {
      items.append(to_python(item));
    }
    return items;
  }
  if (value.isTensor() && value.toTensor().defined()) {
    const at::Tensor& tensor = value.toTensor();
    return is_python_number(tensor) ? to_python(tensor.item()) : py::cast(tensor);
  }
  if (value.isComplexDouble()) {
    return py::cast(value.toComplexDouble());
  }
  return value.isBool()     ? py::cast(value.toBool())
         : value.isInt()    ? py::cast(value.toInt())
         : value.isDouble() ? py::cast(value.toDouble())
         : value.isString() ? py::cast(value.toStringRef())
         : value.isDevice() ? py::cast(value.toDevice())
                            : py::object(py::none());
}

py::list arguments_on(const SampleCall& sample, c10::Device device) {
  Values values;
  {
    const py::gil_scoped_release unlocked;
    values = staged_arguments(sample.call, device);
  }
  py::list arguments;
  for (const c10::IValue& value : values) {
    arguments.append(to_python(value));
  }
  return arguments;
}

}  // namespace

void bind_calls(py::module_& module) {
  py::class_<SampleCall>(module, "SampleCall")
      .def_readonly("layout", &SampleCall::layout)
      .def("arguments_on", arguments_on);
  module.def("sample_calls", [](const Probe& probe, size_t most) {
    return sample_calls(read_operator_parameters(probe.parameters()), probe.seed(), most);
  });
}

}  // namespace conform
