#pragma once

#include <pybind11/pybind11.h>

#include "harness/device/runtime.h"

namespace conform {

/// The vendor's interpreter as a host. What must be Python is in openreg_conform.loading and .probes.
class PythonRuntime : public Runtime {
 public:
  RuntimeInfo info() const override;
  void before_fork() override;
  void after_fork(bool in_child) override;
  void become_worker(const std::filesystem::path& stack_file) override;
  void import_backend(const std::vector<std::string>& modules, bool entry_points) override;
  void watch_files() override;
  std::vector<std::string> imported_files(const std::vector<std::string>& modules) override;
  void call_python(const std::string& function) override;
  void name_device(const std::string& name) override;
  bool supply_module() override;
  void initialize_module() override;
  void run_python_probe(const std::filesystem::path& file, const std::string& function,
                        Probe& probe) override;
  std::pair<std::string, std::string> define_twin(const std::filesystem::path& file,
                                                  const std::string& function,
                                                  const std::string& schema) override;
  std::vector<std::string> cuda_kernels() override;
  int run_script(const std::string& source) override;
  Raised current_exception() override;

 private:
  PyGILState_STATE lock_across_fork_{};
};

void bind_probe(pybind11::module_& module);

/// Adds SampleCall and sample_calls.
void bind_calls(pybind11::module_& module);

/// Adds OpInfoRecorder, and the functions that record a program.
void bind_recorder(pybind11::module_& module);

/// Adds the functions of shadow.h.
void bind_shadow(pybind11::module_& module);

}  // namespace conform
