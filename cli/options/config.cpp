#include "cli/options/config.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "cli/options/installation.h"
#include "cli/options/values.h"
#include "harness/base/errors.h"
#include "harness/base/lists.h"
#include "harness/base/text.h"
#include "harness/catalog/areas.h"
#include "harness/catalog/dtype_names.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/catalog/patterns.h"
#include "harness/supervisor/options.h"

namespace conform {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kShortestRefusal = 5;

/// Gives a flag's parser the value's text, and its error the value's position.
template <typename Parse>
auto located(const JsonValue& value, const std::string& text, const Parse& parse) {
  try {
    return parse(text);
  } catch (const InputError& error) {
    value.fail(error.what());
  }
}

std::string python_name(const JsonValue& value) {
  if (!is_python_name(value.text())) {
    value.fail(in_quotes(value.text()) + " is not the name of a Python module");
  }
  return value.text();
}

std::string function_name(const JsonValue& value) {
  const Words parts = split(value.text(), ':');
  if (parts.size() > 2 || !std::ranges::all_of(parts, is_python_name)) {
    value.fail(in_quotes(value.text()) + " is neither module:function nor the name of a C function");
  }
  return value.text();
}

std::string capability_name(const std::string& spelling) { return normal_dtype(spelling).value_or(spelling); }

double seconds_in(const JsonValue& value) {
  return located(value, nlohmann::json(value.number()).dump(), parse_seconds);
}

void add_rules(const JsonValue& entry, const std::string& reason, double seconds,
               std::vector<CaseRule>& rules) {
  for (const JsonValue& pattern : entry.at("cases").one_or_more()) {
    rules.push_back({pattern, normal_pattern(pattern.text()), reason, seconds});
  }
}

/// Gives each case the narrowest of the rules that select it.
template <typename Apply>
void apply_rules(const std::vector<CaseRule>& rules, Catalog& catalog, const Apply& apply) {
  if (rules.empty()) {
    return;
  }
  PatternIndex index;
  for (const CaseRule& rule : rules) {
    index.add(rule.pattern);
  }
  for (const size_t number : index.unused(catalog)) {
    const std::string& pattern = rules[number].pattern;
    if (!may_mean_unloaded(catalog, pattern, Depth::standard)) {
      rules[number].source.fail(in_quotes(pattern) + " matches no case" + help_for_pattern(catalog, pattern));
    }
  }
  for (Case& point : catalog.cases) {
    if (const std::optional<size_t> number = index.narrowest(point.id);
        number && point.id != kRecordedCallsCase) {
      apply(rules[*number], point);
    }
  }
}

constexpr int64_t kLeastMaxElements = 1024;

class ConfigReader {
 public:
  explicit ConfigReader(Arguments& arguments)
      : arguments_(arguments),
        root_(arguments.config.emplace(arguments.config_path).root()),
        folder_(absolute_path(arguments.config_path).parent_path()) {}

  void read() {
    config_shape().check(root_);
    read_backend();
    read_workers();
    read_capabilities();
    read_selection();
    read_gate();
    take("no_fallback", "--no-fallback", arguments_.no_fallback, &JsonValue::boolean);
    take("max_elements", "", arguments_.max_elements, [](const JsonValue& value) {
      if (value.integer() < kLeastMaxElements) {
        value.fail("ordinary calls need more; give at least " + std::to_string(kLeastMaxElements));
      }
      return value.integer();
    });
    for (const JsonValue& bound : root_.items_at("bounds")) {
      arguments_.bounds.emplace_back(bound);
    }
    take("precision", "", arguments_.arithmetic, read_arithmetic);
    for (const JsonValue& words : list("refusals")) {
      if (words.text().size() < kShortestRefusal) {
        words.fail("so few letters would match other errors too; give at least " +
                   std::to_string(kShortestRefusal));
      }
      arguments_.refusals.push_back(words.text());
    }
    for (const JsonValue& folder : list("cases")) {
      arguments_.case_folders.push_back(path(folder.text()));
    }
  }

 private:
  /// Reads a key into `target`, unless `flag` was given.
  template <typename Target, typename Read>
  void take(const char* key, const char* flag, Target& target, const Read& read) {
    if (const std::optional<JsonValue> value = root_.find(key)) {
      Target found = std::invoke(read, *value);
      if (!arguments_.given.contains(flag)) {
        target = std::move(found);
      }
    }
  }

  std::vector<JsonValue> list(const char* key) const {
    const std::optional<JsonValue> value = root_.find(key);
    return value ? value->one_or_more() : std::vector<JsonValue>();
  }

  std::string path(const std::string& text) const { return absolute_path(folder_ / text); }

  /// A bare name is left for PATH.
  std::string program(const std::string& text) const {
    return text.find('/') == std::string::npos ? text : path(text);
  }

  void read_backend() {
    take("backend", "--backend", arguments_.backends, [&](const JsonValue& value) {
      Words backends;
      for (const JsonValue& part : value.one_or_more()) {
        backends.push_back(names_library(part.text()) ? path(part.text()) : python_name(part));
      }
      return backends;
    });
    take("device_type", "--device-type", arguments_.device_type, &JsonValue::text);
    // Either flag overrides both keys.
    if (arguments_.given.contains("--backend") && !arguments_.given.contains("--device-type")) {
      arguments_.device_type.clear();
    } else if (arguments_.given.contains("--device-type") && !arguments_.given.contains("--backend")) {
      arguments_.backends.clear();
    }
    for (const JsonValue& module : list("import_first")) {
      arguments_.import_first.push_back(python_name(module));
    }
    for (const JsonValue& module : list("preload")) {
      arguments_.preload.push_back(python_name(module));
    }
    for (const JsonValue& file : list("backend_files")) {
      arguments_.backend_files.push_back(path(file.text()));
      if (std::error_code ignored; !std::filesystem::exists(arguments_.backend_files.back(), ignored)) {
        file.fail("there is no file or folder " + in_quotes(file.text()));
      }
    }
    take("init", "", arguments_.init, function_name);
    take("name", "--name", arguments_.name,
         [](const JsonValue& value) { return located(value, value.text(), parse_device_name); });
    take("compiler", "--compiler", arguments_.compiler,
         [](const JsonValue& value) { return located(value, value.text(), parse_compiler); });
    take("devices", "--devices", arguments_.devices, [](const JsonValue& value) {
      Words indices;
      for (const JsonValue& index : value.items()) {
        indices.push_back(std::to_string(index.integer()));
      }
      return located(value, join(indices, ","), parse_devices);
    });
  }

  void read_workers() {
    const bool host_given = arguments_.given.contains("--python") || arguments_.given.contains("--no-python");
    std::string python;
    bool no_python = false;
    take("python", "", python, [&](const JsonValue& value) { return program(value.text()); });
    take("no_python", "", no_python, &JsonValue::boolean);
    if (no_python && !python.empty()) {
      root_.at("no_python").fail("excludes 'python'");
    }
    if (!host_given) {
      arguments_.python = python;
      arguments_.no_python = no_python;
    }
    take("no_fork", "--no-fork", arguments_.no_fork, &JsonValue::boolean);
    take("launcher", "--launcher", arguments_.launcher, [&](const JsonValue& value) {
      Words words = located(value, value.text(), split_command);
      words.front() = program(words.front());
      return words;
    });
    take("timeout", "--timeout", arguments_.timeout, seconds_in);
    take("jobs", "--jobs", arguments_.jobs,
         [](const JsonValue& value) { return located(value, std::to_string(value.integer()), parse_jobs); });
    if (const std::optional<JsonValue> environment = root_.find("environment")) {
      for (const JsonValue& variable : environment->members()) {
        arguments_.environment.insert(
            located(variable, variable.key() + "=" + variable_text(variable), parse_assignment));
      }
    }
  }

  std::string variable_text(const JsonValue& variable) const {
    if (variable.is_integer()) {
      return std::to_string(variable.integer());
    }
    const std::string& text = variable.text_or_empty();
    if (!is_search_path(variable.key())) {
      return text;
    }
    Words entries = split(text, ':');
    std::erase(entries, "");
    for (std::string& entry : entries) {
      entry = entry.starts_with('$') ? entry : path(entry);
    }
    return join(entries, ":");
  }

  void read_selection() {
    take("depth", "--depth", arguments_.selection.depth,
         [](const JsonValue& value) { return value.choice<Depth>("depth"); });
    take("with", "--with", arguments_.selection.with, [](const JsonValue& value) {
      std::set<std::string> kinds;
      for (const JsonValue& kind : value.one_or_more()) {
        kinds.insert(kind.text());
      }
      return kinds;
    });
    take("seed", "--seed", arguments_.seed,
         [](const JsonValue& value) { return located(value, value.raw().dump(), parse_seed); });
    for (const JsonValue& entry : root_.items_at("skip")) {
      const JsonValue reason = entry.at("reason");
      if (one_line(reason.text()).empty()) {
        reason.fail("must not be empty");
      }
      add_rules(entry, reason.text(), 0, arguments_.skips);
    }
    for (const JsonValue& entry : root_.items_at("timeouts")) {
      add_rules(entry, "", seconds_in(entry.at("seconds")), arguments_.timeouts);
    }
  }

  void read_gate() {
    take("baseline", "--baseline", arguments_.baseline,
         [&](const JsonValue& value) { return path(value.text()); });
    take("strict", "--strict", arguments_.policy.strict, &JsonValue::boolean);
    GatePolicy& policy = arguments_.policy;
    take("no_new_fallback", "--no-new-fallback", policy.no_new_fallback, &JsonValue::boolean);
    take("require", "--require", policy.require,
         [](const JsonValue& value) { return std::optional(value.choice<Profile>("profile")); });
    take("require_workload", "--require-workload", policy.workloads, [](const JsonValue& value) {
      Words globs;
      std::ranges::transform(value.one_or_more(), std::back_inserter(globs), &JsonValue::text);
      return globs;
    });
    // Neither can be met with --only, and every rerun command has it.
    if (!arguments_.given.contains("--only") && !arguments_.rerun_failed) {
      return;
    }
    if (policy.require && !arguments_.given.contains("--require")) {
      arguments_.unjudged.push_back("--require " + name_of(std::exchange(policy.require, {}).value()));
    }
    if (!policy.workloads.empty() && !arguments_.given.contains("--require-workload")) {
      arguments_.unjudged.push_back("--require-workload " + join(std::exchange(policy.workloads, {}), " "));
    }
  }

  void read_capabilities() {
    const std::optional<JsonValue> capabilities = root_.find("capabilities");
    if (!capabilities) {
      return;
    }
    std::set<std::string> seen;
    for (const JsonValue& capability : capabilities->members()) {
      const std::string name = capability_name(capability.key());
      if (!seen.insert(name).second) {
        capability.fail("repeated key: " + in_quotes(name) + " is declared under two spellings");
      }
      (capability.boolean() ? arguments_.policy.declared : arguments_.selection.absent).insert(name);
    }
  }

  Arguments& arguments_;
  JsonValue root_;
  std::filesystem::path folder_;
};

}  // namespace

Shape config_shape() {
  using namespace shape;
  const Shape seconds = number().with({{"exclusiveMinimum", 0}});
  const Shape not_negative = number().with({{"minimum", 0}});
  const Key cases = required("cases", one_or_more(), "Ids, areas or globs.");
  const Shape bound = object(
      {required(
           "operators", one_or_more(),
           "Names or globs, such as `gelu` or `aten::add.Tensor`. A name with no dot means every overload."),
       {"dtypes", list(text()), "The dtypes that it applies to. By default it applies to all."},
       {"relative", not_negative, "The relative error that is allowed. It or `absolute` must be above 0."},
       {"absolute", not_negative, "The absolute error that is allowed."},
       required("reason", text(), "Why it is needed. The reports show it.")});
  return file(
      "openreg-conform config",
      "The file of --config. It may have comments. Flags override it, and its paths are relative to it.",
      kConfigFormat,
      {{"backend", one_or_more(), "The libraries or modules to load, or `auto` or `reference`."},
       {"device_type", word("device type", built_in_devices()),
        "A device that is built into PyTorch, to check in place of a backend."},
       {"import_first", one_or_more(),
        "Modules to import before PyTorch. Each worker is then a new program, and the cases that need a "
        "process with no backend are skipped."},
       {"preload", one_or_more(),
        "Slow modules that the backend imports, such as a compiler. They are imported once, before workers "
        "are forked, and must not register the device or start threads."},
       {"backend_files", one_or_more(),
        "Further files and folders that tell one build from another, such as kernels that a library opens "
        "later."},
       {"init", text(),
        "A function to call, with no arguments, once the backend is loaded: `module:function`, or the name "
        "of a C function of its libraries."},
       {"name", text().with({{"pattern", "^[A-Za-z_]+$"}}),
        "The name of the device, for a backend that sets none."},
       {"compiler", text(),
        "The name under which `torch.compile` knows your own compiler. The compile cases then run with it "
        "too."},
       {"devices",
        list(integer().with({{"minimum", 0}, {"maximum", kHighestDevice}})).with({{"minItems", 1}}),
        "The indices of the devices that the run may use."},
       {"python", text(), "The interpreter that has PyTorch."},
       {"no_python", boolean(), "Uses libtorch alone, and skips the Python cases."},
       {"no_fork", boolean(),
        "Starts each worker as a new program, for a driver that cannot start in a forked process."},
       {"launcher", text(), "A command to start each worker under, such as valgrind."},
       {"environment", map(either(text_or_empty(), &JsonValue::is_integer, integer())),
        "Variables for the workers. `--env` overrides single ones. The entries of `PYTHONPATH` and "
        "`LD_LIBRARY_PATH` are paths."},
       {"timeout", seconds, "The deadline of each case, in seconds."},
       {"cases", one_or_more(), "Folders of your own cases, in addition to those of `--cases`."},
       {"capabilities", map(boolean()), "Says of a capability or a dtype whether the backend has it."},
       {"precision", arithmetic_shape(), "How the device's arithmetic departs from IEEE float32."},
       {"refusals", one_or_more(),
        "Parts of error messages that mean that a call is not supported. `*` stands for any text."},
       {"no_fallback", boolean(), "Fails an operator case that falls back to the CPU."},
       {"max_elements", integer().with({{"minimum", kLeastMaxElements}}),
        "The size of the largest tensor that an operator case may make."},
       {"bounds", list(bound), "Looser tolerances for some operators. The last that matches applies."},
       {"depth", choice<Depth>("depth"), "How much is checked. The default is `standard`."},
       {"with", one_or_more(word("opt-in", opt_ins())),
        "Also runs the cases that need gigabytes, exhaust the device, or put two processes on it."},
       {"seed", anything().with({{"type", "integer"}, {"minimum", 0}}),
        "Varies the inputs. The default is 0."},
       {"skip",
        list(object({cases, required("reason", text(), "Why they must not run. The reports show it.")})),
        "Cases that must not run. They, and those that need them, are `skipped` and count against a "
        "profile."},
       {"timeouts", list(object({cases, required("seconds", seconds, "Their deadline.")})),
        "Other deadlines for some cases. The narrowest pattern applies."},
       {"jobs", integer().with({{"minimum", 1}, {"maximum", kMostJobs}}), "How many cases run at once."},
       {"baseline", text(), "The baseline file."},
       {"require", choice<Profile>("profile"),
        "Fails the gate unless this profile is met. A run with `--only` leaves it out, and says so."},
       {"require_workload", one_or_more(),
        "Fails the gate unless these workloads run and are right. A run with `--only` leaves it out too."},
       {"no_new_fallback", boolean(),
        "Fails the gate when an operator falls back that did not in the baseline."},
       {"strict", boolean(), "Makes a failed `should` fail the gate too."}});
}

void read_config(Arguments& arguments) { ConfigReader(arguments).read(); }

void apply_config(const Arguments& arguments, Catalog& catalog) {
  if (!arguments.config) {
    return;
  }
  apply_rules(arguments.skips, catalog,
              [](const CaseRule& rule, Case& point) { point.skipped_because = rule.reason; });
  const double usual = arguments.timeout.value_or(Deadlines::kDefaultTimeout);
  apply_rules(arguments.timeouts, catalog,
              [&](const CaseRule& rule, Case& point) { point.timeout_scale = rule.seconds / usual; });
  if (const std::optional<JsonValue> capabilities = arguments.config->root().find("capabilities")) {
    for (const JsonValue& capability : capabilities->members()) {
      if (!catalog.providers.contains(capability_name(capability.key()))) {
        capability.fail_unknown("capability", capability.key(), keys_of(catalog.providers));
      }
    }
  }
}

}  // namespace conform
