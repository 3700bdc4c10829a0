#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include "harness/catalog/operators/workload_file.h"
#include "harness/operators/record/opinfo_recorder.h"
#include "harness/operators/record/workload_recorder.h"
#include "harness/python/bindings/python_runtime.h"

namespace conform {
namespace {

namespace py = pybind11;

std::optional<CallOrigin> find_origin() {
  const py::gil_scoped_acquire lock;
  auto [module, source, step, is_setup] = py::module_::import("openreg_conform.origin")
                                              .attr("locate")()
                                              .cast<std::tuple<std::string, std::string, int64_t, bool>>();
  return is_setup ? std::nullopt : std::optional(CallOrigin{std::move(module), std::move(source)});
}

}  // namespace

void bind_recorder(py::module_& module) {
  py::class_<OpInfoRecorder>(module, "OpInfoRecorder")
      .def(py::init<std::string>())
      .def("observe",
           [](OpInfoRecorder& self, const py::function& action) { self.observe([&] { action(); }); })
      .def("keep", &OpInfoRecorder::keep, py::arg("wanted") = py::none())
      .def("add_siblings", &OpInfoRecorder::add_siblings)
      .def("operators", &OpInfoRecorder::operators)
      .def("write", &OpInfoRecorder::write);
  module.def("start_recording", [](const std::string& folder, bool keep_values) {
    start_recording(folder, keep_values, find_origin);
  });
  module.def("stop_recording", stop_recording);
  module.def("is_workload_name", is_workload_name);
  module.def("finish_recording",
             [](const std::string& folder, const std::string& out, const std::string& name) {
               return finish_recording(folder, out, name).uses();
             });
}

}  // namespace conform
