#include "harness/device/runtime.h"

#include <ATen/Parallel.h>
#include <c10/core/DeviceType.h>
#include <c10/util/Exception.h>
#include <torch/version.h>

#include <limits>

#include "harness/base/errors.h"

namespace conform {
namespace {

std::string python_name(const c10::Error& error) {
  if (dynamic_cast<const c10::NotImplementedError*>(&error) != nullptr) {
    return "NotImplementedError";
  }
  if (dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr) {
    return "OutOfMemoryError";
  }
  if (dynamic_cast<const c10::IndexError*>(&error) != nullptr) {
    return "IndexError";
  }
  if (dynamic_cast<const c10::ValueError*>(&error) != nullptr) {
    return "ValueError";
  }
  if (dynamic_cast<const c10::TypeError*>(&error) != nullptr) {
    return "TypeError";
  }
  return "RuntimeError";
}

}  // namespace

void use_one_cpu_thread() { at::set_num_threads(1); }

bool keeps_subnormals() {
  volatile float smallest_normal = std::numeric_limits<float>::min();
  const volatile float half = smallest_normal / 2;
  return half * 2 == smallest_normal;
}

RuntimeInfo Runtime::info() const {
  return {.torch_version = TORCH_VERSION, .executable = std::filesystem::read_symlink("/proc/self/exe")};
}

void Runtime::call_python(const std::string& /*function*/) {
  throw HarnessError("the native host cannot call a Python function");
}

void Runtime::import_backend(const std::vector<std::string>& /*modules*/, bool /*entry_points*/) {
  throw HarnessError("the native host cannot import a Python module");
}

void Runtime::name_device(const std::string& name) { c10::register_privateuse1_backend(name); }

void Runtime::run_python_probe(const std::filesystem::path& /*file*/, const std::string& function,
                               Probe& /*probe*/) {
  throw HarnessError("the native host cannot run the Python probe " + function);
}

std::pair<std::string, std::string> Runtime::define_twin(const std::filesystem::path& /*file*/,
                                                         const std::string& function,
                                                         const std::string& /*schema*/) {
  throw HarnessError("the twin " + function + " needs Python");
}

int Runtime::run_script(const std::string& /*source*/) {
  throw HarnessError("the native host cannot run a script");
}

std::optional<Raised> Runtime::attempt(const std::function<void()>& action) {
  try {
    action();
    return std::nullopt;
  } catch (const HarnessError&) {
    throw;
  } catch (...) {
    return current_exception();
  }
}

Raised Runtime::current_exception() {
  try {
    throw;
  } catch (const c10::Error& error) {
    return {python_name(error), error.what_without_backtrace()};
  } catch (const std::bad_alloc& error) {
    return {"MemoryError", error.what()};
  } catch (const std::exception& error) {
    return {"RuntimeError", error.what()};
  } catch (...) {
    return {"RuntimeError", "something that is not a std::exception was thrown"};
  }
}

}  // namespace conform
