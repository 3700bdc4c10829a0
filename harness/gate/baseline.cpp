#include "harness/gate/baseline.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "harness/base/fingerprint.h"
#include "harness/base/text.h"
#include "harness/catalog/dtype_names.h"
#include "harness/catalog/operators/entry.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/catalog/patterns.h"

namespace conform {
namespace {

using Words = std::vector<std::string>;

/// An empty one is allowed, as a place to fill in.
std::string free_text(const JsonValue& entry, const char* key) {
  const std::optional<JsonValue> value = entry.find(key);
  return value ? value->text_or_empty() : "";
}

void read_entries(const JsonValue& root, bool flaky, BaselineFile& file) {
  for (const JsonValue& source : root.items_at(flaky ? "flaky" : "failures")) {
    BaselineEntry entry{.outcome = BaselineEntry::usual_outcome(flaky),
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

void read_operators(const JsonValue& group, BaselineFile& file) {
  const std::optional<JsonValue> stated = group.find("route");
  const Route route = stated ? stated->choice<Route>("route") : Route::none;
  const std::optional<JsonValue> counted_calls = group.find("counted");
  const Shown shown{.worked = true, .route = route, .has_counts = counted_calls && counted_calls->boolean()};
  Words kinds;
  for (const JsonValue& dtype : group.at("dtypes").one_or_more()) {
    kinds.push_back(read_dtype(dtype));
  }
  for (const JsonValue& written : group.at("names").one_or_more()) {
    const std::string name =
        (written.text().find("::") == std::string::npos ? "aten::" : "") + written.text();
    if (!is_operator_name(name)) {
      written.fail(in_quotes(written.text()) + " is not the name of an operator");
    }
    for (const std::string& dtype : kinds) {
      const std::string id = operator_case_id(name, dtype);
      file.shown_at.emplace(id, written);
      if (!file.baseline.shown.emplace(id, shown).second) {
        written.fail(in_quotes(written.text()) + " is listed twice in " + dtype);
      }
    }
  }
}

Shown& shown_at(const JsonValue& place, const std::string& id, BaselineFile& file) {
  file.shown_at.emplace(id, place);
  return file.baseline.shown.try_emplace(id, Shown{.has_counts = true}).first->second;
}

std::vector<JsonValue> members_at(const JsonValue& root, const char* key) {
  const std::optional<JsonValue> value = root.find(key);
  return value ? value->members() : std::vector<JsonValue>();
}

void read_shown(const JsonValue& root, BaselineFile& file) {
  for (const JsonValue& family : members_at(root, "passes")) {
    for (const JsonValue& combination : family.items()) {
      const std::string& text = combination.text_or_empty();
      shown_at(combination, family.key() + (text.empty() ? "" : "/") + text, file).worked = true;
    }
  }
  for (const JsonValue& id : root.items_at("waived")) {
    shown_at(id, id.text(), file).waived = true;
  }
  for (const auto& [key, counts] : {std::pair{"findings", &Shown::findings}, {"refused", &Shown::refused}}) {
    for (const JsonValue& source : members_at(root, key)) {
      source.raw().get_to(shown_at(source, source.key(), file).*counts);
    }
  }
  if (const std::optional<JsonValue> calls = root.find("calls")) {
    file.baseline.settings = {.depth = calls->at("depth").choice<Depth>("depth"),
                              .seed = calls->at("seed").raw().get<uint64_t>(),
                              .torch = calls->at("torch").text_or_empty(),
                              .generator = static_cast<int>(calls->at("generator").integer())};
  }
}

}  // namespace

Shape baseline_shape() {
  using namespace shape;
  const Key depth{"depth", choice<Depth>("depth"),
                  "The depth of the run that it comes from. At a lesser one, an operator case may pass."};
  const Shape entries = list(
      object({required("cases", one_or_more(),
                       "Ids, areas or globs. Where several entries select a case, the narrowest applies."),
              {"outcome", word("outcome", {"fail", "crash", "timeout"}),
               "The worst that is expected. The default is `fail`, and under `flaky` any."},
              depth,
              {"reason", text_or_empty(), "Your own words. The reports show them."},
              {"link", text_or_empty(), "A link to your own tracker."}}));
  const Shape operators = list(
      object({{"route", choice<Route>("route"), "The route that they take."},
              {"counted", boolean(), "They have no refusals or findings but those that this file lists."},
              required("dtypes", one_or_more(), "The dtypes in which they work."),
              required("names", one_or_more(), "Overloads, such as `add.Tensor` or `vendor::fused`.")}));
  const Shape counts = map(map(integer()));
  const Shape seed{{{"type", "integer"}, {"minimum", 0}}, [](const JsonValue& value) {
                     if (!value.raw().is_number_integer() || value.raw() < 0) {
                       value.fail("expected a whole number");
                     }
                   }};
  const Shape calls =
      object({required("depth", choice<Depth>("depth"), "The run's depth."),
              required("seed", seed, "The run's seed."),
              required("torch", text_or_empty(), "PyTorch's minor version."),
              required("generator", integer(), "The version of the code that makes the calls.")});
  return file(
      "openreg-conform baseline", "The file of --baseline. `openreg-conform baseline` writes and updates it.",
      kBaselineFormat,
      {depth,
       {"failures", entries, "Cases that must fail."},
       {"flaky", entries, "Cases that may pass or fail."},
       {"capabilities", list(text()), "The capabilities that must stay present."},
       {"operators", operators, "The operators that must stay supported."},
       {"calls", calls, "The settings under which calls were counted."},
       {"findings", counts,
        "For each failing case, the key of each finding and the number of its wrong calls."},
       {"refused", counts, "For each case, the kinds of call that the backend refuses, and how many."},
       {"waived", list(text()), "Cases that pass only under a looser tolerance."},
       {"passes", map(list(text_or_empty())),
        "The other cases that must pass. Each id lists what follows its slash."}});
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
    read_operators(group, *this);
  }
  read_shown(root, *this);
  fingerprint = conform::fingerprint(serialize_baseline(baseline));
}

bool outdates(const Result& passed, const BaselineEntry& entry, Depth depth) {
  if (entry.flaky || passed.op.name.empty()) {
    return !entry.flaky;
  }
  // A pattern that was made from the common dtypes says nothing of the others, unless it names them.
  const std::string dtype = dtype_in(passed.id);
  const bool is_unseen = !dtype.empty() && entry.depth == Depth::standard &&
                         depth_of_sample_set(dtype) == Depth::deep && !entry.pattern.ends_with(dtype);
  return depth >= entry.depth && !is_unseen;
}

bool is_listed_by_operator(const std::string& id) {
  const std::string dtype = dtype_in(id);
  if (!id.starts_with("ops.") || normal_dtype(dtype) != dtype) {
    return false;
  }
  const std::string name = operator_in(id);
  return is_operator_name(name) && id == operator_case_id(name, dtype);
}

}  // namespace conform
