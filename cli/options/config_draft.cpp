#include "cli/options/config_draft.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "cli/options/config.h"
#include "cli/options/installation.h"
#include "cli/options/values.h"
#include "harness/base/text.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

class Draft {
 public:
  explicit Draft(const fs::path& path) : folder_(absolute_path(path).parent_path()) {}

  /// Relative where that will survive a checkout in another place.
  std::string path(const std::string& given) const {
    const fs::path whole = absolute_path(given);
    const fs::path relative = whole.lexically_relative(folder_);
    const fs::path here = fs::current_path();
    const auto is_here = [&](const fs::path& path) {
      return std::ranges::mismatch(here, path).in1 == here.end();
    };
    if (*relative.begin() != "..") {
      return "./" + relative.string();
    }
    return is_here(whole) && is_here(folder_) ? relative : whole;
  }

  std::string program(const std::string& given) const {
    return given.find('/') == std::string::npos ? given : path(given);
  }

  void add(const char* key, const Json& value) {
    const bool is_blank =
        value.is_string() ? value.get<std::string>().empty() : value.empty() || value == false;
    if (!is_blank) {
      text += "  " + dump_json(Json(key)) + ": " + dump_json(value) + ",\n";
    }
  }

  std::string text = "{\n";

 private:
  fs::path folder_;
};

Json environment_of(const Arguments& arguments, const Draft& draft) {
  Json variables = Json::object();
  for (const auto& [key, value] : arguments.environment) {
    std::vector<std::string> entries = split(value, ':');
    for (std::string& entry : entries) {
      const bool is_path = is_search_path(key) && !entry.empty() && !entry.starts_with('$');
      entry = is_path ? draft.path(entry) : entry;
    }
    variables[key] = join(entries, ":");
  }
  return variables;
}

/// What was declared, unless it was measured.
Json precision_of(const Arithmetic& declared, const Run& run) {
  Json precision = {{"products", precision_value(declared.products)},
                    {"convolutions", precision_value(declared.convolutions)},
                    {"subnormals", declared.flushes_subnormals ? "flushed" : "kept"}};
  for (const Result& result : run.results) {
    const std::string key = result.id.substr(result.id.find('.') + 1);
    if (const Json value = Json::parse(result.measured, nullptr, /*allow_exceptions=*/false);
        result.area == "precision" && precision.contains(key) && !value.is_discarded()) {
      precision[key] = value;
    }
  }
  return precision;
}

std::string capabilities_of(const Run& run) {
  std::vector<std::string> declared;
  std::string others;
  for (const auto& [capability, id] : run.capabilities) {
    const auto result = std::ranges::find(run.results, id, &Result::id);
    if (result == run.results.end() || result->area == kEnvironmentArea) {
      continue;
    }
    if (result->outcome == Outcome::pass || run.selection.absent.contains(capability)) {
      declared.push_back("    " + dump_json(Json(capability)) + ": " +
                         dump_json(Json(result->outcome == Outcome::pass)));
    } else {
      others += "    // " + capability + " (" + name_of(result->outcome) +
                "): " + one_line(result->message, 100) + "\n";
    }
  }
  return "  // The gate fails when one that is true is missing. The others are still looked for.\n  "
         "\"capabilities\": {\n" +
         others + join(declared, ",\n") + "\n  }\n";
}

}  // namespace

std::string draft_config(const Arguments& arguments, const Run& run, const fs::path& path) {
  Draft draft(path);
  draft.add("format", kConfigFormat);
  Json backends = Json::array();
  for (const std::string& backend : arguments.backends) {
    backends.push_back(names_library(backend) ? draft.path(backend) : backend);
  }
  draft.add("backend", backends);
  draft.add("device_type", arguments.device_type);
  draft.add("import_first", arguments.import_first);
  draft.add("preload", arguments.preload);
  draft.add("init", arguments.init);
  draft.add("name", arguments.name);
  draft.add("devices", arguments.devices);
  draft.add("python", draft.program(arguments.python));
  draft.add("no_python", arguments.no_python);
  draft.add("no_fork", arguments.no_fork);
  if (std::vector<std::string> launcher = arguments.launcher; !launcher.empty()) {
    launcher.front() = draft.program(launcher.front());
    draft.add("launcher", shell_command(launcher));
  }
  draft.add("environment", environment_of(arguments, draft));
  draft.add("timeout", arguments.timeout ? Json(*arguments.timeout) : Json());
  draft.add("precision", precision_of(arguments.arithmetic, run));
  draft.add("refusals", arguments.refusals);
  return draft.text +
         "  // \"baseline\": \"baseline.json\",\n"
         "  // \"require\": \"core\",\n"
         "  // \"skip\": [{ \"cases\": \"dlpack\", \"reason\": \"Why it cannot run here.\" }],\n" +
         capabilities_of(run) + "}\n";
}

}  // namespace conform
