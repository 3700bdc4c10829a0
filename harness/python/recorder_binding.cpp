#include <pybind11/stl.h>

#include "harness/model/sweep_file.h"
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

}  // namespace

void bind_recorder(py::module_& module) {
  py::class_<SweepRecorder>(module, "SweepRecorder")
      .def(py::init<std::string>())
      .def("observe", &SweepRecorder::observe)
      .def("keep", &SweepRecorder::keep)
      .def("operator_count", &SweepRecorder::operator_count)
      .def("write", &SweepRecorder::write);
}

}  // namespace conform
