#include "cli/options/run_options.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "cli/options/installation.h"
#include "cli/options/native_host.h"
#include "cli/options/values.h"
#include "harness/base/errors.h"
#include "harness/base/lists.h"
#include "harness/base/posix.h"
#include "harness/base/text.h"
#include "harness/supervisor/diagnosis/load_diagnosis.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

void add_library(WorkerOptions& worker, const fs::path& path) {
  require_shared_library(path);
  add_once(worker.backend.libraries, absolute_path(path));
}

void add_module(WorkerOptions& worker, const std::string& name) {
  std::error_code ignored;
  if (name.ends_with(".py") && fs::exists(name, ignored)) {
    throw InputError("the backend " + name +
                     " is a Python file\nGive the module's name, without .py, and put " +
                     "its folder on PYTHONPATH.");
  }
  if (!is_python_name(name)) {
    throw InputError("the backend '" + name + "' is neither a library's path nor a module's name\n" +
                     "A path has a slash or ends in .so; a module is named as in an import statement.");
  }
  add_once(worker.backend.modules, name);
}

void add_backend(WorkerOptions& worker, const std::string& backend, bool native) {
  if (names_library(backend)) {
    add_library(worker, backend);
  } else if (backend == "reference" && native) {
    add_library(worker, library_folder() / "libopenreg_reference.so");
  } else if (native) {
    throw InputError("the backend '" + backend + "' needs Python, " +
                     (built_with_python() ? "which --no-python rules out\nDrop --no-python, or name"
                                          : "and this build has none\nName") +
                     " the backend's .so file.");
  } else if (backend == "auto") {
    worker.backend.entry_points = true;
  } else {
    add_module(worker, backend == "reference" ? "openreg_reference" : backend);
  }
}

std::vector<std::string> host_command(const Arguments& arguments, bool native) {
  if (native) {
    if (!arguments.python.empty()) {
      throw InputError("--python: this build of openreg-conform has no Python host\nDrop the flag.");
    }
    return {own_part(library_folder() / "openreg-conform-worker")};
  }
  const fs::path python = arguments.python.empty() ? default_python() : find_program(arguments.python);
  if (python.empty()) {
    throw InputError("there is no program '" + (arguments.python.empty() ? "python3" : arguments.python) +
                     "'\nName the interpreter that has PyTorch with --python, or use --no-python.");
  }
  return {python, own_part(python_folder() / "openreg_conform" / "host.py")};
}

std::vector<std::string> launcher_command(std::vector<std::string> words) {
  if (!words.empty()) {
    const fs::path program = find_program(words.front());
    if (program.empty()) {
      throw InputError("--launcher: there is no program '" + words.front() +
                       "'\nInstall it, or give its path.");
    }
    words.front() = program;
  }
  return words;
}

std::string shortest_text(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

std::vector<std::string> rerun_command(const Arguments& arguments, const WorkerOptions& worker) {
  std::vector<std::string> words;
  if (std::ranges::any_of(worker.backend.modules, is_in_current_folder)) {
    words = {"env", "-C", fs::current_path()};
  }
  words.push_back(own_command(arguments.program));
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) {
      words.insert(words.end(), {flag, value});
    }
  };
  const auto add_if = [&](const char* flag, bool given) {
    if (given) {
      words.emplace_back(flag);
    }
  };
  add("--config", arguments.config ? absolute_path(arguments.config_path).string() : "");
  for (const std::string& backend : arguments.backends) {
    add("--backend", names_library(backend) ? absolute_path(backend).string() : backend);
  }
  add("--device-type", arguments.device_type);
  add("--name", arguments.name);
  add("--compiler", arguments.compiler);
  std::vector<std::string> devices(arguments.devices.size());
  std::ranges::transform(arguments.devices, devices.begin(), [](int index) { return std::to_string(index); });
  add("--devices", join(devices, ","));
  add("--python", arguments.python.empty() ? "" : worker.host.front());
  add_if("--no-python", arguments.no_python);
  add_if("--no-fork", arguments.no_fork);
  add("--launcher", shell_command(worker.launcher));
  for (const auto& [key, value] : portable_environment(arguments)) {
    add("--env", join({key, value}, "="));
  }
  for (const std::string& folder : arguments.case_folders) {
    add("--cases", absolute_path(folder));
  }
  add("--with", join({arguments.selection.with.begin(), arguments.selection.with.end()}, ","));
  add("--timeout", arguments.timeout ? shortest_text(*arguments.timeout) : "");
  add("--depth", name_of(arguments.selection.depth));
  add_if("--no-fallback", arguments.no_fallback);
  add_if("--strict", arguments.policy.strict);
  add("--seed", std::to_string(arguments.seed));
  // A rerun must not replace the report that it was copied from.
  add("--out", "conformance-rerun");
  return words;
}

}  // namespace

std::map<std::string, std::string> portable_environment(const Arguments& arguments) {
  std::map<std::string, std::string> variables = arguments.environment;
  for (const std::string key : {"LD_LIBRARY_PATH", "PYTHONPATH"}) {
    const bool given = variables.contains(key);
    if (key == "PYTHONPATH" && is_native(arguments) && !given) {
      continue;
    }
    std::vector<std::string> folders;
    for (const std::string& entry : split(given ? variables[key] : environment_variable(key.c_str()), ':')) {
      std::error_code ignored;
      if (!entry.empty() && (is_wheel() || !fs::equivalent(entry, python_folder(), ignored))) {
        add_once(folders, entry.starts_with('$') ? entry : absolute_path(entry).string());
      }
    }
    if (given || !folders.empty()) {
      variables[key] = join(folders, ":");
    }
  }
  return variables;
}

bool is_in_current_folder(const std::string& module) {
  const std::string package = module.substr(0, module.find('.'));
  std::error_code ignored;
  return fs::is_directory(package, ignored) || fs::exists(package + ".py", ignored);
}

std::string command_line(const Arguments& arguments) {
  std::vector<std::string> command{own_command(arguments.program)};
  command.insert(command.end(), arguments.words.begin(), arguments.words.end());
  return shell_command(command);
}

FlagValues flag_values(const Arguments& arguments) {
  const auto on = [](bool given) { return given ? "on" : ""; };
  std::vector<std::string> variables;
  variables.reserve(arguments.environment.size());
  for (const auto& [key, value] : arguments.environment) {
    variables.push_back(join({key, value}, "="));
  }
  const GatePolicy& policy = arguments.policy;
  FlagValues flags{{"--backend", join(arguments.backends, " ")},
                   {"--baseline", arguments.baseline},
                   {"--cases", join(arguments.case_folders, " ")},
                   {"--compiler", arguments.compiler},
                   {"--config", arguments.config_path},
                   {"--device-type", arguments.device_type},
                   {"--env", join(variables, " ")},
                   {"--launcher", shell_command(arguments.launcher)},
                   {"--no-fallback", on(arguments.no_fallback)},
                   {"--no-fork", on(arguments.no_fork)},
                   {"--no-new-fallback", on(policy.no_new_fallback)},
                   {"--no-python", on(arguments.no_python)},
                   {"--require", policy.require ? name_of(*policy.require) : ""},
                   {"--require-workload", join(policy.workloads, " ")},
                   {"--strict", on(policy.strict)},
                   {"--timeout", arguments.timeout ? shortest_text(*arguments.timeout) : ""}};
  std::erase_if(flags, [](const auto& flag) { return flag.second.empty(); });
  return flags;
}

bool is_native(const Arguments& arguments) { return arguments.no_python || !built_with_python(); }

WorkerOptions host_options(const Arguments& arguments) {
  return {.host = host_command(arguments, is_native(arguments)), .environment = arguments.environment};
}

SupervisorOptions supervisor_options(const Arguments& arguments) {
  const bool native = is_native(arguments);
  SupervisorOptions options;
  WorkerOptions& worker = options.worker;
  for (const std::string& backend : arguments.backends) {
    add_backend(worker, backend, native);
  }
  if (native && (!arguments.import_first.empty() || arguments.init.find(':') != std::string::npos)) {
    throw InputError("the config's import_first or init needs Python, and this run has none");
  }
  if (native && arguments.given.contains("--compiler")) {
    throw InputError("--compiler needs Python, and this run has none");
  }
  worker.import_first = arguments.import_first;
  worker.preload = arguments.preload;
  worker.backend_files = arguments.backend_files;
  worker.backend.init = arguments.init;
  worker.host = host_command(arguments, native);
  worker.launcher = launcher_command(arguments.launcher);
  worker.fork = !arguments.no_fork;
  worker.environment = arguments.environment;
  if (native) {
    choose_libtorch(worker);
  }
  worker.backend.device_type = arguments.device_type;
  worker.backend.name = arguments.name;
  worker.backend.compiler = arguments.compiler;
  worker.backend.devices = arguments.devices;
  worker.seed = arguments.seed;
  worker.tolerances = arguments.bounds;
  worker.arithmetic = arguments.arithmetic;
  worker.refusals = arguments.refusals;
  worker.deadlines = Deadlines::for_timeout(arguments.timeout.value_or(Deadlines::kDefaultTimeout));
  options.jobs = arguments.jobs;
  options.fail_fast = arguments.fail_fast;
  options.rerun = rerun_command(arguments, worker);
  return options;
}

}  // namespace conform
