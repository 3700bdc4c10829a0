#include "cli/commands/script_opening.h"

#include <algorithm>

#include "cli/options/installation.h"
#include "cli/options/run_options.h"
#include "harness/base/text.h"
#include "reports/escape.h"
#include "reports/reports.h"

namespace conform {

extern const std::string_view kScriptEnvironment, kScriptImporting, kScriptStandIn, kScriptBackend,
    kScriptChecks;

namespace {

using nlohmann::json;
using Words = std::vector<std::string>;

/// JSON text would lose the bytes of a path or a variable that are not UTF-8.
std::string python_literal(const json& value) {
  if (value.is_string()) {
    return python_string(value.get<std::string>());
  }
  if (!value.is_structured()) {
    return value == true ? "True" : value == false ? "False" : value.dump();
  }
  Words items;
  for (const auto& [key, item] : value.items()) {
    items.push_back((value.is_object() ? python_string(key) + ": " : "") + python_literal(item));
  }
  return value.is_object() ? "{" + join(items, ", ") + "}" : "[" + join(items, ", ") + "]";
}

/// The folders that the Python host has before and after its interpreter's own.
std::pair<Words, Words> search_path(const WorkerOptions& worker, const std::string& python_path) {
  Words modules = worker.backend.modules;
  modules.insert(modules.end(), worker.import_first.begin(), worker.import_first.end());
  if (const size_t colon = worker.backend.init.find(':'); colon != std::string::npos) {
    modules.push_back(worker.backend.init.substr(0, colon));
  }
  Words before = python_path.empty() ? Words() : split(python_path, ':');
  Words after;
  // The reference backend is there, and a module may build on it.
  if (!modules.empty()) {
    Words& side = is_wheel() ? after : before;
    side.insert(side.begin(), python_folder());
  }
  if (std::ranges::any_of(modules, is_in_current_folder)) {
    after.push_back(std::filesystem::current_path());
  }
  return {before, after};
}

/// The script has the text of the modules that a file imports from the package.
std::string without_own_imports(std::string_view file) {
  Words lines = split(file, '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("from openreg_conform."); });
  return join(lines, "\n");
}

}  // namespace

std::string script_opening(const Arguments& arguments, const WorkerOptions& worker,
                           const BackendInfo& backend) {
  std::map<std::string, std::string> variables = portable_environment(arguments);
  const auto [before, after] = search_path(worker, variables["PYTHONPATH"]);
  variables.erase("PYTHONPATH");
  const json settings = {
      {"environment", variables},
      {"path_before", before},
      {"path_after", after},
      {"import_first", worker.import_first},
      {"backend", worker.backend},
      {"is_bare", worker.backend.is_bare()},
      {"name", backend.name},
      {"supplied", backend.supplied},
      {"device_count", backend.device_count},
      {"seconds", worker.deadlines.each_case > 0 ? std::min(worker.deadlines.each_case, 1e6) : 1e6}};
  return join(
      {std::string(kScriptMark) + R"(: what it found wrong. Exits with 1 while the fault is there.""")",
       std::string(kScriptEnvironment), "SETTINGS = " + python_literal(settings), "prepare(SETTINGS)",
       std::string(kScriptImporting), std::string(kScriptStandIn), without_own_imports(kScriptBackend),
       "DEVICES = load(SETTINGS)", std::string(kScriptChecks), "DEADLINE = SETTINGS[\"seconds\"]", ""},
      "\n\n");
}

}  // namespace conform
