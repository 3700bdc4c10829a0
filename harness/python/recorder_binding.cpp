#include <pybind11/stl.h>

#include "harness/model/recording.h"
#include "harness/model/sweep_file.h"
#include "harness/operators/program_recorder.h"
#include "harness/operators/recorder.h"
#include "harness/python/python_host.h"

namespace conform {
namespace {

namespace py = pybind11;

/// Gathers one sweep, a sample at a time.
class SweepRecorder {
 public:
  explicit SweepRecorder(std::string sweep) : sweep_(std::move(sweep)) {}

  void observe(const py::function& action) {
    latest_.clear();
    const CallObserver observer([](const at::Tensor&, nlohmann::json&) { return true; },
                                [this](ObservedCall call) { latest_.push_back(std::move(call)); });
    action();
  }

  void keep() {
    if (sweep_ == kInvalidSweep && !latest_.empty() && latest_.back().raised) {
      calls_.add(std::move(latest_.back()));
    } else if (sweep_ != kInvalidSweep) {
      for (ObservedCall& call : latest_) {
        if (!call.raised && has_dtype(call.record, sweep_)) {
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
    write_sweep(folder, sweep_, packed, sources);
  }

 private:
  std::string sweep_;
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
  py::class_<SweepRecorder>(module, "SweepRecorder")
      .def(py::init<std::string>())
      .def("observe", &SweepRecorder::observe)
      .def("keep", &SweepRecorder::keep)
      .def("operator_count", &SweepRecorder::operator_count)
      .def("write", &SweepRecorder::write);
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
