#include "harness/device/backend.h"

#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <dlfcn.h>

#include "harness/device/oracle.h"
#include "harness/protocol/step_page.h"

namespace conform {
namespace {

constexpr const char* kDefaultName = "privateuseone";

void open_library(const std::string& path) {
  publish_step("loading " + path);
  // NOW names a missing symbol here instead of in the middle of a case. GLOBAL lets a later
  // library use an earlier one that it was not linked against.
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL) == nullptr) {
    LoadError error(dlerror(), "");
    error.library = path;
    throw LoadError(error);
  }
}

[[noreturn]] void refuse_input(const std::string& cause, const std::string& next_step) {
  LoadError error(cause, next_step);
  error.bad_input = true;
  throw LoadError(error);
}

/// Runs the backend's own code, and words what it throws as a failure to load.
template <typename Action>
void attempt(Runtime& runtime, const std::string& doing, const Action& action) {
  publish_step(doing);
  try {
    action();
  } catch (const LoadError&) {
    throw;
  } catch (...) {
    const Raised raised = runtime.current_exception();
    LoadError error(doing + " raised " + raised.text(),
                    "Check that the driver is installed and that this user may open the device.");
    error.stack = raised.stack;
    throw LoadError(error);
  }
}

}  // namespace

void Backend::load() {
  for (const std::string& library : source_.libraries) {
    attempt(runtime_, "loading " + library, [&] { open_library(library); });
  }
  if (source_.is_package()) {
    publish_step("importing the backend");
    runtime_.import_backend(source_.modules, source_.entry_points);
  }
  call_init();
  if (device_under_test().is_built_in()) {
    info_ = {.name = device_under_test().name(), .built_in = true};
    if (!device_under_test().has_guard()) {
      throw LoadError("this PyTorch was built without the device type " + info_.name,
                      "Install a build that has it, and build openreg-conform for that one.");
    }
    return;
  }
  require_guard();
  name_device();
  if (source_.is_bare()) {
    info_.supplied.insert("lazy_init");
    // With no Python there is no module to miss, and the cases about it are skipped anyway.
    if (runtime_.supply_module()) {
      info_.supplied.insert("module");
    }
  }
}

void Backend::call_init() {
  const std::string& name = source_.init;
  if (name.find(':') != std::string::npos) {
    attempt(runtime_, "calling " + name, [&] { runtime_.call_python(name); });
  } else if (!name.empty()) {
    const auto function = reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, name.c_str()));
    if (function == nullptr) {
      refuse_input("the config's init is '" + name + "', but no library exports a C function of that name",
                   "Declare it extern \"C\", or write module:function for a Python one.");
    }
    attempt(runtime_, "calling " + name, function);
  }
}

void Backend::require_guard() {
  if (!device_under_test().has_guard()) {
    // Some packages load their library only on first use.
    attempt(runtime_, "initialising the backend", [&] { runtime_.initialize_module(); });
  }
  if (!device_under_test().has_guard()) {
    throw LoadError("it loaded, but registers no device: PyTorch has no PrivateUse1 device guard",
                    "Name the library or module that calls C10_REGISTER_GUARD_IMPL(PrivateUse1, ...); "
                    "repeat --backend when it comes in several parts.");
  }
}

void Backend::name_device() {
  const bool named = c10::is_privateuse1_backend_registered();
  if (named && !source_.name.empty() && source_.name != c10::get_privateuse1_backend()) {
    refuse_input("--name is '" + source_.name + "', but the backend names itself '" +
                     c10::get_privateuse1_backend() + "'",
                 "Leave --name out.");
  }
  if (!named && (source_.is_bare() || !source_.name.empty())) {
    try {
      runtime_.name_device(source_.name.empty() ? kDefaultName : source_.name);
    } catch (...) {
      refuse_input("PyTorch refuses the name: " + runtime_.current_exception().message,
                   "Choose another --name.");
    }
    info_.supplied.insert("name");
  }
  info_.name = c10::get_privateuse1_backend();
}

void Backend::initialize() {
  attempt(runtime_, "initialising the backend", [&] {
    runtime_.initialize_module();
    // A package that needs this call and does not make it is broken for its users too.
    if (!source_.is_package()) {
      device_under_test().initialize_hooks();
    }
  });
  publish_step("counting the devices");
  info_.device_count = static_cast<unsigned char>(device_under_test().guard().deviceCount());
  if (info_.device_count == 0) {
    throw LoadError("it loaded, but finds no device: its guard's deviceCount() is 0",
                    "Check the driver, and any variable that hides devices.");
  }
  for (const int64_t index : source_.devices) {
    if (index >= info_.device_count) {
      refuse_input("--devices names device " + std::to_string(index) + ", but the backend has " +
                       std::to_string(info_.device_count),
                   "Devices are numbered from 0.");
    }
  }
  initialized_ = true;
}

void Backend::load_guarded(bool initializes, const std::function<void()>& after_loading) {
  oracle_ = std::make_shared<Oracle>();
  load();
  after_loading();
  if (initializes) {
    initialize();
  }
  oracle_->review();
}

bool Backend::is_healthy() const {
  if (!initialized_) {
    return false;
  }
  try {
    // New values each time: a dead queue would leave the previous check's in a reused block.
    const at::Tensor sent = at::empty({16}).random_(1, 100);
    const at::Tensor on_device = at::empty({16}, first_device()).copy_(sent);
    return at::empty_like(sent).zero_().copy_(on_device).equal(sent);
  } catch (...) {
    runtime_.current_exception();  // Clears Python's error state.
    return false;
  }
}

c10::Device Backend::first_device() const {
  return device_under_test().at(source_.devices.empty() ? 0 : source_.devices[0]);
}

std::vector<c10::Device> Backend::devices() const {
  std::vector<c10::Device> devices;
  devices.reserve(source_.devices.size());
  for (const int64_t index : source_.devices) {
    devices.push_back(device_under_test().at(index));
  }
  if (devices.empty()) {
    const c10::DeviceIndex count = device_under_test().guard().deviceCount();
    for (c10::DeviceIndex index = 0; index < count; ++index) {
      devices.push_back(device_under_test().at(index));
    }
  }
  return devices;
}

}  // namespace conform
