#include "harness/gate/baseline.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "harness/base/fingerprint.h"
#include "harness/base/text.h"
#include "harness/catalog/dtype_names.h"
#include "harness/catalog/operators/entry.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/catalog/patterns.h"
#include "harness/results/failure_groups.h"

namespace conform {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kDtypeKey = "/dtype=";

Outcome usual_outcome(bool flaky) { return flaky ? Outcome::crash : Outcome::fail; }

std::string dtype_of(const std::string& id) {
  const size_t key = id.find(kDtypeKey);
  return key == std::string::npos ? "" : id.substr(key + kDtypeKey.size());
}

/// "add.Tensor", or "vendor::fused" outside ATen, from the id of a case.
std::string short_name_of(const std::string& id) {
  std::string name(family_of_case(id).substr(std::string_view("ops.").size()));
  name.replace(name.find('.'), 1, "::");
  name.erase(0, name.starts_with("aten::") ? name.find(':') + 2 : 0);
  return name.ends_with(".default") ? name.substr(0, name.rfind('.')) : name;
}

/// An empty one is allowed, as a place to fill in.
std::string free_text(const JsonValue& entry, const char* key) {
  const std::optional<JsonValue> value = entry.find(key);
  return value ? value->text_or_empty() : "";
}

void read_entries(const JsonValue& root, bool flaky, BaselineFile& file) {
  for (const JsonValue& source : root.items_at(flaky ? "flaky" : "failures")) {
    BaselineEntry entry{.outcome = usual_outcome(flaky),
                        .flaky = flaky,
                        .depth = file.baseline.depth,
                        .note = {free_text(source, "reason"), free_text(source, "link")}};
    if (const std::optional<JsonValue> outcome = source.find("outcome")) {
      entry.outcome = outcome->choice<Outcome>("outcome");
    }
    if (const std::optional<JsonValue> depth = source.find("depth")) {
      entry.depth = depth->choice<Depth>("depth");
    }
    for (const JsonValue& pattern : source.at("cases").one_or_more()) {
      entry.pattern = normal_pattern(pattern.text());
      file.baseline.entries.push_back(entry);
      file.places.push_back(pattern);
    }
  }
}

void refuse_repeats(const BaselineFile& file) {
  std::map<std::string_view, size_t> seen;
  for (size_t index = 0; index < file.places.size(); ++index) {
    if (const auto [first, is_new] = seen.emplace(file.baseline.entries[index].pattern, index); !is_new) {
      file.places[index].fail(in_quotes(first->first) + " is also listed at " +
                              file.places[first->second].place());
    }
  }
}

void read_operators(const JsonValue& group, Baseline& baseline) {
  const std::optional<JsonValue> stated = group.find("route");
  const Route route = stated ? stated->choice<Route>("route") : Route::none;
  Words kinds;
  for (const JsonValue& dtype : group.at("dtypes").one_or_more()) {
    kinds.push_back(normal_dtype(dtype.text()).value_or(""));
    if (kinds.back().empty()) {
      dtype.fail_unknown("dtype", dtype.text(), dtypes());
    }
  }
  for (const JsonValue& written : group.at("names").one_or_more()) {
    const std::string name =
        (written.text().find("::") == std::string::npos ? "aten::" : "") + written.text();
    if (!is_operator_name(name)) {
      written.fail(in_quotes(written.text()) + " is not the name of an operator");
    }
    for (const std::string& dtype : kinds) {
      if (!baseline.operators.emplace(operator_case_id(name, dtype), route).second) {
        written.fail(in_quotes(written.text()) + " is listed twice in " + dtype);
      }
    }
  }
}

std::string quoted(const std::string& text) { return nlohmann::json(valid_utf8(text)).dump(); }

Words all_quoted(Words items) {
  std::ranges::transform(items, items.begin(), [](const std::string& item) { return quoted(item); });
  return items;
}

/// A list with an item on each line, whose closing bracket is at `indent`.
std::string tall_list(const Words& items, const std::string& indent) {
  const std::string inner = "\n" + indent + "  ";
  return items.empty() ? "[]" : "[" + inner + join(items, "," + inner) + "\n" + indent + "]";
}

std::string entries_text(const Baseline& baseline, bool flaky) {
  std::map<std::tuple<Note, Outcome, Depth>, std::set<std::string>> alike;
  for (const BaselineEntry& entry : baseline.entries) {
    if (entry.flaky == flaky) {
      alike[{entry.note, entry.outcome, entry.depth}].insert(entry.pattern);
    }
  }
  Words groups;
  for (const auto& [shared, patterns] : alike) {
    const auto& [note, outcome, depth] = shared;
    std::string keys = "\"reason\": " + quoted(note.reason);
    keys += note.link.empty() ? "" : ", \"link\": " + quoted(note.link);
    keys += outcome == usual_outcome(flaky) ? "" : ", \"outcome\": " + quoted(name_of(outcome));
    keys += depth == baseline.depth ? "" : ", \"depth\": " + quoted(name_of(depth));
    groups.push_back("{ " + keys + ", \"cases\": " +
                     tall_list(all_quoted({patterns.begin(), patterns.end()}), "    ") + " }");
  }
  return tall_list(groups, "  ");
}

std::string operators_text(const Baseline& baseline) {
  std::map<std::pair<std::string, Route>, Words> dtypes_of;
  for (const auto& [id, route] : baseline.operators) {
    dtypes_of[{short_name_of(id), route}].push_back(dtype_of(id));
  }
  std::map<std::pair<Route, Words>, Words> alike;
  for (const auto& [key, kinds] : dtypes_of) {
    alike[{key.second, kinds}].push_back(key.first);
  }
  Words groups;
  for (const auto& [key, names] : alike) {
    const auto& [route, kinds] = key;
    const std::string stated = route == Route::none ? "" : "\"route\": " + quoted(name_of(route)) + ", ";
    groups.push_back("{ " + stated + "\"dtypes\": [" + join(all_quoted(kinds), ", ") +
                     "], \"names\": " + tall_list(all_quoted(names), "    ") + " }");
  }
  return tall_list(groups, "  ");
}

}  // namespace

Shape baseline_shape() {
  using namespace shape;
  const Key depth{"depth", choice<Depth>("depth"), "At a lesser one an operator case may pass."};
  const Shape entries =
      list(object({required("cases", one_or_more(), "Ids, areas or globs."),
                   {"outcome", word("outcome", {"fail", "crash", "timeout"}), "The worst that is expected."},
                   depth,
                   {"reason", text_or_empty()},
                   {"link", text_or_empty()}}));
  const Shape operators = list(object({{"route", choice<Route>("route")},
                                       required("dtypes", one_or_more()),
                                       required("names", one_or_more(), "As add.Tensor or vendor::fused.")}));
  return file("openreg-conform baseline",
              "The file of --baseline. `openreg-conform baseline` writes and updates it.", kBaselineFormat,
              {depth,
               {"failures", entries, "Cases that must fail."},
               {"flaky", entries, "Cases that may pass or fail."},
               {"capabilities", list(text()), "Those that must stay present."},
               {"operators", operators, "Those that must stay supported."}});
}

BaselineFile::BaselineFile(JsonFile file) : source(std::move(file)) {
  const JsonValue root = source.root();
  baseline_shape().check(root);
  if (const std::optional<JsonValue> depth = root.find("depth")) {
    baseline.depth = depth->choice<Depth>("depth");
  }
  read_entries(root, /*flaky=*/false, *this);
  read_entries(root, /*flaky=*/true, *this);
  refuse_repeats(*this);
  for (const JsonValue& capability : root.items_at("capabilities")) {
    baseline.capabilities.insert(normal_dtype(capability.text()).value_or(capability.text()));
  }
  for (const JsonValue& group : root.items_at("operators")) {
    read_operators(group, baseline);
  }
  fingerprint = conform::fingerprint(serialize_baseline(baseline));
}

std::string serialize_baseline(const Baseline& baseline) {
  const Words capabilities(baseline.capabilities.begin(), baseline.capabilities.end());
  return "{\n  \"format\": " + std::to_string(kBaselineFormat) +
         ",\n  \"depth\": " + quoted(name_of(baseline.depth)) +
         ",\n  \"failures\": " + entries_text(baseline, /*flaky=*/false) +
         ",\n  \"flaky\": " + entries_text(baseline, /*flaky=*/true) +
         ",\n  \"capabilities\": " + tall_list(all_quoted(capabilities), "  ") +
         ",\n  \"operators\": " + operators_text(baseline) + "\n}\n";
}

bool is_worse(Outcome found, Outcome known) {
  return is_fault(found) && found != Outcome::fail && known == Outcome::fail;
}

Depth operator_depth(const Run& run) {
  const bool lacks_calls =
      std::ranges::find(run.results, kRecordedCallsCase, &Result::id) != run.results.end();
  return lacks_calls ? Depth::quick : run.selection.depth;
}

bool outdates(const Result& passed, const BaselineEntry& entry, Depth depth) {
  if (entry.flaky || passed.op.name.empty()) {
    return !entry.flaky;
  }
  // A pattern that was made from the common dtypes says nothing of the others, unless it names them.
  const std::string dtype = dtype_of(passed.id);
  const bool is_unseen = !dtype.empty() && entry.depth == Depth::standard &&
                         depth_of_sample_set(dtype) == Depth::deep && !entry.pattern.ends_with(dtype);
  return depth >= entry.depth && !is_unseen;
}

bool shows_support(const Result& result) {
  return !result.op.name.empty() && !has_invalid_inputs(result.id) &&
         (result.outcome == Outcome::pass || is_fault(result.outcome)) && is_operator_name(result.op.name) &&
         normal_dtype(dtype_of(result.id)) &&
         result.id == operator_case_id(result.op.name, dtype_of(result.id));
}

}  // namespace conform
