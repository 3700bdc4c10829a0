#include "harness/python/bindings/python_runtime.h"

#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/device_lazy_init.h>

#include "harness/base/errors.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

namespace py = pybind11;

py::object python(const char* module, const char* name) {
  return py::module_::import((std::string("openreg_conform.") + module).c_str()).attr(name);
}

Raised describe(const py::error_already_set& error) {
  const auto [type, message, stack] =
      python("probes", "describe")(error.value(), error.trace() ? error.trace() : py::none())
          .cast<std::tuple<std::string, std::string, std::string>>();
  return {type, message, stack};
}

}  // namespace

RuntimeInfo PythonRuntime::info() const {
  const py::gil_scoped_acquire lock;
  const auto [torch, version, executable] =
      python("loading", "describe_host")().cast<std::tuple<std::string, std::string, std::string>>();
  return {.torch_version = torch, .python_version = version, .executable = executable};
}

void PythonRuntime::before_fork() {
  lock_across_fork_ = PyGILState_Ensure();
  PyOS_BeforeFork();
}

void PythonRuntime::after_fork(bool in_child) {
  if (in_child) {
    PyOS_AfterFork_Child();
  } else {
    PyOS_AfterFork_Parent();
  }
  PyGILState_Release(lock_across_fork_);
}

void PythonRuntime::become_worker(const std::filesystem::path& stack_file) {
  const py::gil_scoped_acquire lock;
  python("probes", "dump_stacks_to")(stack_file.string());
}

void PythonRuntime::import_backend(const std::vector<std::string>& modules, bool entry_points) {
  const py::gil_scoped_acquire lock;
  const py::object failure = python("loading", "import_backend")(modules, entry_points);
  if (!failure.is_none()) {
    LoadError error(failure.attr("cause").cast<std::string>(), failure.attr("next_step").cast<std::string>());
    error.stack = failure.attr("stack").cast<std::string>();
    error.bad_input = failure.attr("bad_input").cast<bool>();
    throw LoadError(error);
  }
}

void PythonRuntime::watch_files() {
  const py::gil_scoped_acquire lock;
  python("backend_files", "watch")();
}

std::vector<std::string> PythonRuntime::imported_files(const std::vector<std::string>& modules) {
  const py::gil_scoped_acquire lock;
  return python("backend_files", "collect")(modules).cast<std::vector<std::string>>();
}

void PythonRuntime::call_python(const std::string& function) {
  const py::gil_scoped_acquire lock;
  py::module_::import("pkgutil").attr("resolve_name")(function)();
}

void PythonRuntime::name_device(const std::string& name) {
  const py::gil_scoped_acquire lock;
  python("loading", "name_device")(name);
}

bool PythonRuntime::supply_module() {
  const py::gil_scoped_acquire lock;
  return python("loading", "supply_module")().cast<bool>();
}

void PythonRuntime::initialize_module() {
  const py::gil_scoped_acquire lock;
  // A missing module is for the registration cases to report.
  if (!device_under_test().is_host() &&
      py::hasattr(py::module_::import("torch"), device_under_test().name().c_str())) {
    torch::utils::device_lazy_init(device_type());
  }
}

void PythonRuntime::run_python_probe(const std::filesystem::path& file, const std::string& function,
                                     Probe& probe) {
  const py::gil_scoped_acquire lock;
  try {
    python("probes", "run")(file.string(), function, py::cast(&probe, py::return_value_policy::reference));
  } catch (const py::error_already_set& error) {
    if (error.matches(python("_native", "HarnessError"))) {
      throw HarnessError(describe(error).message);
    }
    throw;
  }
}

std::pair<std::string, std::string> PythonRuntime::define_twin(const std::filesystem::path& file,
                                                               const std::string& function,
                                                               const std::string& schema) {
  const py::gil_scoped_acquire lock;
  try {
    return python("twins", "define")(file.string(), function, schema)
        .cast<std::pair<std::string, std::string>>();
  } catch (const py::error_already_set& error) {
    throw HarnessError(describe(error).message);
  }
}

std::vector<std::string> PythonRuntime::cuda_kernels() {
  const py::gil_scoped_acquire lock;
  return python("native_functions", "with_cuda_kernels")().cast<std::vector<std::string>>();
}

int PythonRuntime::run_script(const std::string& source) {
  const py::gil_scoped_acquire lock;
  return python("probes", "run_script")(source).cast<int>();
}

Raised PythonRuntime::current_exception() {
  const py::gil_scoped_acquire lock;
  try {
    throw;
  } catch (const py::error_already_set& error) {
    return describe(error);
  } catch (python_error& error) {
    // From a kernel written in Python. The error is either kept in the exception or still pending.
    if (PyErr_Occurred() == nullptr) {
      error.restore();
    }
    return PyErr_Occurred() != nullptr ? describe(py::error_already_set())
                                       : Raised{"RuntimeError", error.what()};
  } catch (...) {
    PyErr_Clear();
    return Runtime::current_exception();
  }
}

}  // namespace conform
