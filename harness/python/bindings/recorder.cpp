#include <pybind11/stl.h>

#include "harness/catalog/operators/sample_file.h"
#include "harness/catalog/operators/workload_file.h"
#include "harness/operators/record/call_observer.h"
#include "harness/operators/record/workload_recorder.h"
#include "harness/python/bindings/python_runtime.h"

namespace conform {
namespace {

namespace py = pybind11;

/// Gathers one sample set, a sample at a time.
class OpInfoRecorder {
 public:
  explicit OpInfoRecorder(std::string sample_set) : sample_set_(std::move(sample_set)) {}

  void observe(const py::function& action) {
    latest_.clear();
    const CallObserver observer([](const at::Tensor&, nlohmann::json&) { return true; },
                                [this](ObservedCall call) { latest_.push_back(std::move(call)); });
    action();
  }

  void keep() {
    if (sample_set_ == kInvalidSampleSet && !latest_.empty() && latest_.back().raised) {
      calls_.add(std::move(latest_.back()));
    } else if (sample_set_ != kInvalidSampleSet) {
      for (ObservedCall& call : latest_) {
        if (!call.raised && has_dtype(call.record, sample_set_)) {
          calls_.add(std::move(call));
        }
      }
    }
    latest_.clear();
  }

  size_t operator_count() const { return calls_.by_operator().size(); }

  void write(const std::string& folder, const std::vector<std::string>& sources) const {
    std::map<std::string, std::string> packed;
    for (const auto& [name, list] : calls_.by_operator()) {
      nlohmann::json::to_msgpack(list, packed[name]);
    }
    write_sample_set(folder, sample_set_, packed, sources);
  }

 private:
  std::string sample_set_;
  std::vector<ObservedCall> latest_;
  DistinctCalls calls_;
};

std::optional<CallOrigin> find_origin() {
  const py::gil_scoped_acquire lock;
  const py::object origin = py::module_::import("openreg_conform.origin").attr("find_origin")();
  if (origin.is_none()) {
    return std::nullopt;
  }
  auto [module, source] = origin.cast<std::pair<std::string, std::string>>();
  return CallOrigin{std::move(module), std::move(source)};
}

}  // namespace

void bind_recorder(py::module_& module) {
  py::class_<OpInfoRecorder>(module, "OpInfoRecorder")
      .def(py::init<std::string>())
      .def("observe", &OpInfoRecorder::observe)
      .def("keep", &OpInfoRecorder::keep)
      .def("operator_count", &OpInfoRecorder::operator_count)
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
