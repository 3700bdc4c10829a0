#include "harness/shadow/shadow.h"

#include <pybind11/stl.h>

#include "harness/python/bindings/python_runtime.h"
#include "harness/worker/crash_capture.h"

namespace conform {
namespace {

namespace py = pybind11;

void run_unlocked(const std::function<void()>& action) {
  std::optional<py::gil_scoped_release> unlocked;
  if (PyGILState_Check() != 0) {
    unlocked.emplace();
  }
  action();
}

bool start(const std::string& folder, const py::function& locate) {
  static PythonRuntime runtime;
  // It is never released, since the shadow outlives the interpreter.
  const py::handle function = py::function(locate).release();
  const auto find_place = [function] {
    const py::gil_scoped_acquire lock;
    auto [module, source, step, is_setup] =
        function().cast<std::tuple<std::string, std::string, int64_t, bool>>();
    return ProgramPlace{std::move(module), std::move(source), step, is_setup};
  };
  const py::gil_scoped_release unlocked;
  return start_shadow(folder, {runtime, find_place, [] { return PyGILState_GetThisThreadState() != nullptr; },
                               run_unlocked, [folder] { capture_crashes(folder); }});
}

}  // namespace

void bind_shadow(py::module_& module) {
  module.def("start_shadow", start);
  module.def("stop_shadow", [](const std::optional<std::pair<std::string, std::string>>& raised,
                               const std::string& note) {
    stop_shadow(raised ? std::optional(Raised{raised->first, raised->second}) : std::nullopt, note);
  });
  module.def("continue_shadow_in_child", continue_shadow_in_child);
}

}  // namespace conform
