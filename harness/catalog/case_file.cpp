#include "harness/catalog/case_file.h"

#include <algorithm>

#include "harness/base/text.h"
#include "harness/base/version.h"
#include "harness/catalog/areas.h"
#include "harness/catalog/matrix.h"
#include "harness/catalog/operators/entry.h"
#include "harness/catalog/operators/policy.h"

namespace conform {
namespace {

constexpr int kMaxTimeoutScale = 1000;

bool is_slug(std::string_view text) {
  const std::vector<std::string> words = split(text, '-');
  return std::all_of(words.begin(), words.end(), [](const std::string& word) {
    return !word.empty() &&
           word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  });
}

std::string optional_text(const JsonValue& object, std::string_view key) {
  const std::optional<JsonValue> value = object.find(key);
  return value ? value->text() : "";
}

std::set<std::string> functions_in(const std::filesystem::path& file) {
  constexpr std::string_view keyword = "def ";
  std::set<std::string> functions;
  for (const std::string& line : split(read_input(file), '\n')) {
    if (line.starts_with(keyword)) {
      functions.insert(line.substr(keyword.size(), line.find_first_of("([") - keyword.size()));
    }
  }
  return functions;
}

const std::string& read_id(const JsonValue& source) {
  const std::vector<std::string> parts = split(source.text(), '.');
  const bool words =
      std::all_of(parts.begin(), parts.end(), [](const auto& part) { return is_word(part, "-"); });
  if (parts.size() < 2 || !words || !is_word(parts.front())) {
    source.fail(in_quotes(source.text()) + " is not an id: write area.name, in letters, digits and _");
  }
  return source.text();
}

ProbeName read_probe(const JsonValue& source, const Case& shared, const std::filesystem::path& folder,
                     KnownProbes& probes) {
  if (shared.id == kCleanExitCase) {
    for (const char* key : {"probe", "python", "matrix", "provides"}) {
      if (const std::optional<JsonValue> value = source.find(key)) {
        value->fail(shared.id + " is judged from how the workers exit, and takes no " + in_quotes(key));
      }
    }
    return {};
  }
  const std::optional<JsonValue> native = source.find("probe");
  const std::optional<JsonValue> python = source.find("python");
  if (native.has_value() == python.has_value()) {
    source.fail("a case needs exactly one of 'probe' and 'python'");
  }
  return native ? probes.native(*native) : probes.python(*python, folder);
}

std::string read_version(const JsonValue& range, std::string_view key) {
  std::string text = optional_text(range, key);
  if (!text.empty() && (!parse_version(text) || text.find_first_not_of("0123456789.") != std::string::npos)) {
    range.at(key).fail(in_quotes(text) + " is not a version such as \"2.13\"");
  }
  return text;
}

void read_conditions(const JsonValue& source, Case& shared) {
  if (const auto depth = source.find("depth")) {
    shared.depth = depth->choice<Depth>("depth");
  }
  shared.opt_in = optional_text(source, "with");
  shared.about = optional_text(source, "about");
  if (const auto applies_to = source.find("applies_to")) {
    shared.applies_to = applies_to->choice<AppliesTo>("kind of device");
  }
  if (const auto known = source.find("pytorch_fails")) {
    known->raw().get_to(shared.pytorch_fails);
  }
  if (const auto range = source.find("torch")) {
    shared.torch_since = read_version(*range, "since");
    shared.torch_before = read_version(*range, "before");
    if (!shared.torch_before.empty() &&
        parse_version(shared.torch_since) >= parse_version(shared.torch_before)) {
      range->fail("no version is in this range");
    }
  }
}

void read_worker(const JsonValue& source, Case& shared) {
  if (const auto worker = source.find("worker")) {
    shared.worker = worker->choice<WorkerKind>("worker");
  }
  if (const auto judges_exit = source.find("judges_exit")) {
    shared.judges_exit = judges_exit->boolean();
    if (shared.judges_exit && shared.worker == WorkerKind::shared) {
      judges_exit->fail("the exit of a shared worker belongs to no one case; set 'worker'");
    }
  }
  if (shared.worker == WorkerKind::ranks && shared.opt_in != "multiprocess") {
    source.at("worker").fail("ranks put two processes on the hardware; add \"with\": \"multiprocess\"");
  }
  const std::optional<JsonValue> alone = source.find("alone");
  shared.alone = alone ? alone->boolean() : !shared.opt_in.empty();
  if (const auto scale = source.find("timeout_scale")) {
    shared.timeout_scale = scale->number();
    if (shared.timeout_scale <= 0 || shared.timeout_scale > kMaxTimeoutScale) {
      scale->fail("must be above 0 and at most " + std::to_string(kMaxTimeoutScale));
    }
  }
}

std::string read_capability(const JsonValue& provides, const nlohmann::json& parameters) {
  std::string name;
  if (provides.is_object()) {
    std::vector<std::string> keys;
    for (const auto& parameter : parameters.items()) {
      keys.push_back(parameter.key());
    }
    name = id_word(parameters.at(provides.at("parameter").word("parameter", keys)));
  } else {
    name = provides.text();
  }
  if (!is_word(name, "-")) {
    provides.fail(in_quotes(name) + " cannot name a capability; use letters, digits and _");
  }
  return name;
}

}  // namespace

ProbeName KnownProbes::native(const JsonValue& name) const {
  if (!native_.contains(name.text())) {
    name.fail_unknown("probe", name.text(), {native_.begin(), native_.end()});
  }
  return {name.text(), {}};
}

ProbeName KnownProbes::python(const JsonValue& name, const std::filesystem::path& folder) {
  const std::vector<std::string> parts = split(name.text(), '.');
  if (parts.size() != 2 || !is_word(parts[0], "-") || !is_word(parts[1])) {
    name.fail(in_quotes(name.text()) + " is not of the form file.function");
  }
  const std::filesystem::path file = folder / (parts[0] + ".py");
  if (!python_functions_.contains(file)) {
    if (!std::filesystem::is_regular_file(file)) {
      std::vector<std::string> present;
      for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        if (entry.path().extension() == ".py") {
          present.push_back(printable(entry.path().filename().string()));
        }
      }
      name.fail_unknown("Python file", file.filename().string(), present);
    }
    python_functions_[file] = functions_in(file);
  }
  const std::set<std::string>& functions = python_functions_.at(file);
  if (!functions.contains(parts[1])) {
    name.fail(parts[0] + ".py defines no function " + in_quotes(parts[1]) +
              printable(suggestion(parts[1], {functions.begin(), functions.end()})));
  }
  return {parts[1], file};
}

Shape case_file_shape() {
  using namespace shape;
  const Shape slug = text().with({{"pattern", "^[a-z0-9_]+(-[a-z0-9_]+)*$"}});
  const Shape requirement = object(
      {required("slug", slug, "A stable name: lower-case words joined by `-`."),
       required("level", choice<Level>("level"),
                "`should` is for what PyTorch does not promise. What only CUDA or the reference does is "
                "never a `must`."),
       {"profile", choice<Profile>("profile"),
        "The smallest profile that includes it. The default is `full`."},
       required("statement", text(), "What must be true, in a sentence."),
       {"why", text(), "What goes wrong for users otherwise."},
       required("symbol", text(), "The PyTorch symbol behind it."),
       required("advice", text(), "The usual cause and fix."),
       {"reference", text(), "The file under `reference_backend/` that shows it."},
       {"optional", boolean(),
        "A backend may lack the feature and keep its profiles. Only a wrong result then counts against it."},
       {"explained_by", list(slug),
        "Requirements whose failure makes this one fail too. Its failures then go with the cause of the "
        "first of them that has failed."},
       {"needed_by", list(text()),
        "The frameworks that call it. The reports list, for each, the requirements that are not met."}});
  const Shape declaration = object(
      {required(
           "id", text().with({{"pattern", R"(^\w+(\.[\w-]+)+$)"}}),
           "`area.name`. A matrix adds `/key=value,...`, in the order written. The id seeds the inputs."),
       required("requirement", slug, "The slug of the requirement that it checks."),
       {"probe", text(), "The name of a C++ probe."},
       {"python", text(), "In place of `probe`: `file.function`, in `file.py` beside this file."},
       {"parameters", map(anything()), "Fixed values for the probe. They are not part of the id."},
       {"matrix", map(list(anything())),
        "Lists of words, integers or booleans. There is one case for each combination."},
       {"exclude", list(map(anything())), "Combinations to leave out, each as an object of keys and values."},
       {"needs", list(text()),
        "Capabilities, and cases that must pass first. A case that is named without its matrix means those "
        "of its combinations that agree with this one on the keys that they share."},
       {"uses", list(text()),
        "Capabilities and cases that the probe asks about with `has()`, and can do without."},
       {"provides",
        either(text(), &JsonValue::is_object,
               object({required("parameter", text(),
                                "Takes the name of the capability from this key of the matrix.")})),
        "Makes this case the check of the capability of that name."},
       {"worker", choice<WorkerKind>("worker"),
        "`shared` is the default. `fresh` is a process of its own, `uninitialized` is one with the backend "
        "loaded but unused, and `unloaded` is one with no backend. `ranks` is two `uninitialized` ones at "
        "once, which get the parameters `rank`, `ranks` and `store`."},
       {"judges_exit", boolean(), "The exit of its own worker is part of the result."},
       {"about", word("subject", {"name", "module", "lazy_init"}),
        "It is skipped when the harness has supplied that for a bare library."},
       {"applies_to", choice<AppliesTo>("kind of device"),
        "It is skipped on a built-in device of another kind. The default is `any_device`."},
       {"pytorch_fails",
        object({{"cpu", text(), "On the CPU, a failure is a skip with this reason."},
                {"cuda", text(), "On any backend, a failure is a warning with this reason."}}),
        "How PyTorch's own devices are known to fail it."},
       {"torch",
        object({{"since", text(), "The first, such as `2.13`."},
                {"before", text(), "The first that is too new."}}),
        "The versions of PyTorch on which it runs. It is skipped on others."},
       {"depth", choice<Depth>("depth"), "The least depth that includes it. The default is `quick`."},
       {"with", word("opt-in", opt_ins()), "It runs only when `--with` names this."},
       {"timeout_scale", number().with({{"exclusiveMinimum", 0}, {"maximum", kMaxTimeoutScale}}),
        "Multiplies the deadline."},
       {"alone", boolean(),
        "Keeps other cases off the device meanwhile, even with `--jobs`. It is the default for a case that "
        "has `with`."},
       {"for_operators", word("kind of operator", {"aten", "vendor"}),
        "Repeats it for each such operator, as `id/operator=aten.add.Tensor`. A Python probe gets the calls "
        "from `_native.sample_calls`."}});
  return file("openreg-conform case file",
              "Requirements and the cases that check them. The harness also checks that names resolve.",
              kCaseFormat,
              {{"requirements", list(requirement)},
               {"cases", list(declaration)},
               {"operators", list(operator_entry_shape())},
               {"policies", list(policy_shape())}})
      .with({{"$defs", {{"argument", argument_schema()}}}});
}

Requirement read_requirement(const JsonValue& source) {
  Requirement requirement;
  requirement.slug = source.at("slug").text();
  if (!is_slug(requirement.slug)) {
    source.at("slug").fail(in_quotes(requirement.slug) + " is not a slug: join lower-case words with '-'");
  }
  requirement.level = source.at("level").choice<Level>("level");
  if (const auto profile = source.find("profile")) {
    requirement.profile = profile->choice<Profile>("profile");
  }
  requirement.statement = source.at("statement").text();
  requirement.why = optional_text(source, "why");
  requirement.symbol = source.at("symbol").text();
  requirement.advice = source.at("advice").text();
  requirement.reference = optional_text(source, "reference");
  if (const auto optional = source.find("optional")) {
    requirement.optional = optional->boolean();
  }
  for (const JsonValue& other : source.items_at("explained_by")) {
    requirement.explained_by.push_back(other.text());
  }
  for (const JsonValue& framework : source.items_at("needed_by")) {
    requirement.needed_by.push_back(framework.text());
  }
  return requirement;
}

Declaration read_declaration(const JsonValue& source, const std::filesystem::path& folder,
                             KnownProbes& probes) {
  Case shared;
  shared.id = read_id(source.at("id"));
  shared.area = shared.id.substr(0, shared.id.find('.'));
  shared.requirement = source.at("requirement").text();
  shared.probe = read_probe(source, shared, folder, probes);
  read_conditions(source, shared);
  read_worker(source, shared);
  if (const auto operators = source.find("for_operators")) {
    shared.for_operators = operators->text();
    if (source.find("matrix") || source.find("provides")) {
      operators->fail("excludes 'matrix' and 'provides'");
    }
  }

  Matrix matrix = read_matrix(source);
  Declaration declaration{source, shared.id, std::move(matrix.keys), {}};
  const std::optional<JsonValue> provides = source.find("provides");
  for (Combination& combination : matrix.combinations) {
    Case& point = declaration.cases.emplace_back(shared);
    point.id += combination.id_suffix;
    point.parameters = std::move(combination.parameters);
    if (provides) {
      point.provides = read_capability(*provides, point.parameters);
    }
  }
  return declaration;
}

}  // namespace conform
