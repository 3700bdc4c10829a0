#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/results/backend_info.h"

namespace conform {

class Probe;

/// The backend did not load. The supervisor words the loader's own errors.
struct LoadError : std::runtime_error {
  LoadError(const std::string& cause, std::string next_step)
      : std::runtime_error(cause), next_step(std::move(next_step)) {}

  std::string next_step;
  std::string stack;
  std::string library;     ///< Set when the dynamic loader refused it.
  bool bad_input = false;  ///< The command line is at fault, not the backend.
};

/// An exception from either language.
struct Raised {
  std::string type;  ///< As Python would name it: RuntimeError, NotImplementedError, OutOfMemoryError...
  std::string message;
  std::string stack;  ///< Python's traceback, where there is one.

  std::string text() const { return type + ": " + message; }
};

/// What differs between the two kinds of worker process. The defaults are those of the native runtime;
/// the Python host overrides them. No method is called with the interpreter's lock held.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual RuntimeInfo info() const;

  /// Around a fork, as for pthread_atfork.
  virtual void before_fork() {}
  virtual void after_fork(bool /*in_child*/) {}

  /// The process has become a worker, and may write to `stack_file` when it dies.
  virtual void become_worker(const std::filesystem::path& /*stack_file*/) {}

  /// Imports the vendor's modules, or those of the installed entry points. Throws LoadError.
  virtual void import_backend(const std::vector<std::string>& modules, bool entry_points);
  /// Starts to note the files that are read, for `imported_files`.
  virtual void watch_files() {}
  /// The files of the modules that came with the backend, the folders of its packages, and the data that it
  /// read.
  virtual std::vector<std::string> imported_files(const std::vector<std::string>& /*modules*/) { return {}; }
  /// Calls `module:function` with no arguments.
  virtual void call_python(const std::string& function);
  virtual void name_device(const std::string& name);
  /// Gives a bare library a device module unless it has one. Returns whether it did.
  virtual bool supply_module() { return false; }
  /// Runs the device module's lazy initialisation, as the first use from Python would.
  virtual void initialize_module() {}

  virtual void run_python_probe(const std::filesystem::path& file, const std::string& function, Probe& probe);
  /// Makes an operator with this schema of a Python function. Returns its name, and the text of the file.
  virtual std::pair<std::string, std::string> define_twin(const std::filesystem::path& file,
                                                          const std::string& function,
                                                          const std::string& schema);
  /// The overloads for which PyTorch has a CUDA kernel of their own. Only its Python package says so.
  virtual std::vector<std::string> cuda_kernels() { return {}; }
  /// Returns its exit status.
  virtual int run_script(const std::string& source);

  /// Describes the exception that is being handled.
  virtual Raised current_exception();
  /// What `action` raised, if anything. A HarnessError escapes.
  std::optional<Raised> attempt(const std::function<void()>& action);
};

/// The tensors are small, results must not depend on the core count, and a pool's threads would be missing in
/// the children of the cases that fork. Call it again in each forked child, before that starts a thread:
/// PyTorch replaces an inherited pool at its next use, with no lock, and every autograd thread uses it as it
/// starts.
void use_one_cpu_thread();

/// Whether this thread's arithmetic does.
bool keeps_subnormals();

}  // namespace conform
