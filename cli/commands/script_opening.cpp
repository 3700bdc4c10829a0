#include "cli/commands/script_opening.h"

#include <algorithm>

#include "cli/options/installation.h"
#include "cli/options/run_options.h"
#include "harness/base/text.h"
#include "reports/escape.h"
#include "reports/reports.h"

namespace conform {

extern const std::string_view kReproHelpers;

namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kImports =
    R"(: one operator call that it found wrong. Exits with 1 while the fault is there."""

import contextlib, ctypes, faulthandler, importlib, importlib.metadata, os, pkgutil, sys, types

)";

constexpr const char* kRestart = R"(
def start_with(variable, wanted):
    """The dynamic loader reads its variables only when a program starts."""
    present = os.environ.get(variable, "").split(":")
    if missing := [entry for entry in wanted if entry not in present]:
        os.environ[variable] = ":".join(filter(None, missing + present))
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


)";

constexpr const char* kDeviceModule = R"(

class DeviceModule(types.ModuleType):
    """The least that PyTorch asks of torch.<name>, which a bare library does not bring."""

    def is_available(self):
        return True

    def is_initialized(self):
        return True

    def _is_in_bad_fork(self):
        return False

    def device_count(self):
        return DEVICE_COUNT

    def current_device(self):
        return torch.accelerator.current_device_index()

    def manual_seed_all(self, seed):
        with contextlib.suppress(AttributeError, RuntimeError):
            for index in range(DEVICE_COUNT):
                torch._C._accelerator_getDefaultGenerator(index).manual_seed(seed)


if not hasattr(torch, NAME):
    torch._register_device_module(NAME, DeviceModule(f"torch.{NAME}"))
# Asking for pinned memory runs the init() of the backend's hooks, whether or not it has any to give.
with contextlib.suppress(RuntimeError):
    torch.empty(1, pin_memory=True)
)";

std::string python_list(Words items) {
  std::erase(items, "");
  std::ranges::transform(items, items.begin(), python_string);
  return "[" + join(items, ", ") + "]";
}

std::string package_of(const std::string& module) { return module.substr(0, module.find_first_of(".:")); }

std::string set_environment(std::map<std::string, std::string> variables) {
  std::string settings;
  std::string restarts;
  variables.erase("PYTHONPATH");
  for (const auto& [key, value] : variables) {
    if (key == "LD_LIBRARY_PATH" || key == "LD_PRELOAD") {
      restarts += "start_with(" + python_string(key) + ", " + python_list(split(value, ':')) + ")\n";
    } else {
      settings += "os.environ.setdefault(" + python_string(key) + ", " + python_string(value) + ")\n";
    }
  }
  return settings + "os.environ[\"TORCH_DEVICE_BACKEND_AUTOLOAD\"] = \"0\"\n" +
         (restarts.empty() ? "" : "\n" + (kRestart + restarts));
}

/// In the order of the Python host.
std::string set_path(const WorkerOptions& worker, const std::string& python_path) {
  Words packages = worker.backend.modules;
  packages.insert(packages.end(), worker.import_first.begin(), worker.import_first.end());
  if (worker.backend.init.find(':') != std::string::npos) {
    packages.push_back(worker.backend.init);
  }
  std::ranges::transform(packages, packages.begin(), package_of);
  Words first = python_path.empty() ? Words() : split(python_path, ':');
  // The reference backend is there, and a module may build on it.
  if (!packages.empty() && !is_wheel()) {
    first.insert(first.begin(), python_folder());
  }
  std::string lines = first.empty() ? "" : "sys.path[:0] = " + python_list(first) + "\n";
  if (!packages.empty() && is_wheel()) {
    lines += "sys.path.append(" + python_string(python_folder().string()) + ")\n";
  }
  if (std::ranges::any_of(packages, is_in_current_folder)) {
    lines += "sys.path.append(" + python_string(fs::current_path().string()) + ")\n";
  }
  return lines;
}

std::string import_modules(const Words& modules) {
  std::string lines;
  for (const std::string& module : modules) {
    lines += "importlib.import_module(" + python_string(module) + ")\n";
  }
  return lines;
}

std::string load_backend(const WorkerOptions& worker) {
  std::string lines;
  for (const std::string& library : worker.backend.libraries) {
    lines += "ctypes.CDLL(" + python_string(library) + ", os.RTLD_NOW | os.RTLD_GLOBAL)\n";
  }
  lines += import_modules(worker.backend.modules);
  const std::string each_point = "for point in importlib.metadata.entry_points(group=\"torch.backends\"):\n";
  if (worker.backend.entry_points) {
    lines += each_point + "    point.load()()\n";
  } else if (!worker.backend.modules.empty()) {
    Words packages = worker.backend.modules;
    std::ranges::transform(packages, packages.begin(), package_of);
    lines += "if not hasattr(torch, torch._C._get_privateuse1_backend_name()):\n    " + each_point +
             "        if point.module.partition(\".\")[0] in " + python_list(packages) +
             ":\n            point.load()()\n";
  }
  if (worker.backend.init.find(':') != std::string::npos) {
    lines += "pkgutil.resolve_name(" + python_string(worker.backend.init) + ")()\n";
  } else if (!worker.backend.init.empty()) {
    lines += "ctypes.CDLL(None)[" + python_string(worker.backend.init) + "]()\n";
  }
  return lines;
}

std::string name_devices(const WorkerOptions& worker, const BackendInfo& backend) {
  const bool bare = worker.backend.modules.empty() && !worker.backend.entry_points;
  std::string lines = "NAME = " + python_string(backend.name) + "\n";
  if (bare || backend.supplied.contains("name")) {
    lines += "torch.utils.rename_privateuse1_backend(NAME)\n";
  }
  if (bare) {
    lines += "DEVICE_COUNT = " + std::to_string(backend.device_count) + "\n" + kDeviceModule;
  }
  Words devices;
  const size_t count = worker.backend.devices.empty() ? static_cast<size_t>(backend.device_count)
                                                      : worker.backend.devices.size();
  for (size_t place = 0; place < std::min<size_t>(count, 2); ++place) {
    const std::string index = worker.backend.devices.empty() ? std::to_string(place)
                                                             : std::to_string(worker.backend.devices[place]);
    devices.push_back("torch.device(NAME, " + index + ")");
  }
  return lines + "DEVICES = [" + join(devices, ", ") + "]\n";
}

/// A hang must end too, and say where it was.
std::string limit_time(double timeout) {
  constexpr double least = 10;
  constexpr double most = 1e6;
  const auto seconds = static_cast<int64_t>(std::clamp(timeout, least, most));
  return "faulthandler.enable()\nfaulthandler.dump_traceback_later(" + std::to_string(seconds) +
         ", exit=True)\n";
}

}  // namespace

std::string script_opening(const Arguments& arguments, const WorkerOptions& worker,
                           const BackendInfo& backend) {
  std::map<std::string, std::string> variables = portable_environment(arguments);
  const std::string python_path = variables["PYTHONPATH"];
  return std::string(kScriptMark) + kImports + set_environment(variables) + set_path(worker, python_path) +
         import_modules(worker.import_first) + "\nimport torch\n\n" + load_backend(worker) +
         name_devices(worker, backend) + limit_time(worker.deadlines.each_case) + "\n" +
         std::string(kReproHelpers) + "\n\n";
}

}  // namespace conform
