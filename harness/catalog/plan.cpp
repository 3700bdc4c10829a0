#include "harness/catalog/plan.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "harness/base/errors.h"
#include "harness/base/fingerprint.h"
#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/areas.h"
#include "harness/catalog/needs.h"
#include "harness/catalog/operators/cases.h"
#include "harness/catalog/operators/sample_sets.h"

namespace conform {
namespace {

using Indices = std::vector<size_t>;

/// Finds the cases of a pattern. One with no wildcard costs no scan, so lists of ids may be long.
class CaseFinder {
 public:
  explicit CaseFinder(const Catalog& catalog) : catalog_(catalog) {
    for (size_t index = 0; index < catalog.cases.size(); ++index) {
      for (const std::string_view name : names_for(catalog.cases[index].id)) {
        by_name_[name].push_back(index);
      }
    }
  }

  /// It may hold repeats, and is empty only where `forgiving` and the pattern may mean cases that are not
  /// loaded.
  Indices find(const std::string& flag, const std::string& pattern, bool forgiving) const {
    Indices found;
    if (has_wildcard(pattern)) {
      for (size_t index = 0; index < catalog_.cases.size(); ++index) {
        if (selects(pattern, catalog_.cases[index].id)) {
          found.push_back(index);
        }
      }
    } else if (const auto named = by_name_.find(pattern); named != by_name_.end()) {
      found = named->second;
    }
    if (found.empty() && !(forgiving && unloaded_sample_set_for(pattern))) {
      throw InputError(flag + " " + in_quotes(pattern) + " matches no case" +
                       help_for_pattern(catalog_, pattern) + note_on_sample_sets(pattern));
    }
    return found;
  }

 private:
  std::optional<std::string> unloaded_sample_set_for(const std::string& pattern) const {
    const std::vector<std::string>& unloaded = catalog_.unloaded_sample_sets;
    const auto found = std::ranges::find_if(
        unloaded, [&](const auto& sample_set) { return may_select(pattern, sample_set); });
    return found == unloaded.end() ? std::nullopt : std::optional(*found);
  }

  std::string note_on_sample_sets(const std::string& pattern) const {
    const std::optional<std::string> sample_set = unloaded_sample_set_for(pattern);
    if (!sample_set || !pattern.starts_with("ops")) {
      return "";
    }
    return "\nThe cases of PyTorch's own " + *sample_set +
           " samples are not loaded: they need Python and --depth " +
           name_of(depth_of_sample_set(*sample_set)) + ".";
  }

  const Catalog& catalog_;
  std::unordered_map<std::string_view, Indices> by_name_;
};

void select_only(const Catalog& catalog, const Indices& matches, const std::string& pattern, Depth depth,
                 std::vector<bool>& selected) {
  const bool names_case = !has_wildcard(pattern) && pattern.find('.') != std::string::npos;
  Depth least = Depth::deep;
  for (const size_t index : matches) {
    least = std::min(least, catalog.cases[index].depth);
    if (names_case || catalog.cases[index].depth <= depth) {
      selected[index] = true;
    }
  }
  if (!matches.empty() && !names_case && least > depth) {
    throw InputError("--only " + in_quotes(pattern) + " matches no case at --depth " + name_of(depth) +
                     "; try --depth " + name_of(least));
  }
}

std::vector<bool> select_cases(const Catalog& catalog, const Selection& selection) {
  const CaseFinder finder(catalog);
  std::vector<bool> selected(catalog.cases.size(), false);
  for (size_t index = 0; index < catalog.cases.size(); ++index) {
    const Case& point = catalog.cases[index];
    selected[index] = selection.only.empty() && point.depth <= selection.depth && point.id != kCleanExitCase;
  }
  const Case* stand_in = catalog.find(kRecordedCallsCase);
  const bool recording_failed = stand_in != nullptr && !stand_in->parameters.value("failure", "").empty();
  for (const std::string& pattern : selection.only) {
    select_only(catalog, finder.find("--only", pattern, recording_failed), pattern, selection.depth,
                selected);
  }
  std::vector<bool> skipped(catalog.cases.size(), false);
  for (const std::string& pattern : selection.skip) {
    for (const size_t index : finder.find("--skip", pattern, /*forgiving=*/true)) {
      skipped[index] = true;
      selected[index] = false;
    }
  }
  // An operator that is left out must not come back as the need of a repeat.
  for (size_t index = 0; !selection.skip.empty() && index < catalog.cases.size(); ++index) {
    if (const std::string& own = catalog.cases[index].follows;
        !own.empty() && skipped[catalog.case_index.at(own)]) {
      selected[index] = false;
    }
  }
  // It is in the catalog only when the selection wants recorded calls, and no pattern may hide their absence.
  if (stand_in != nullptr) {
    selected[catalog.case_index.at(stand_in->id)] = true;
  }
  if (std::find(selected.begin(), selected.end(), true) == selected.end()) {
    throw InputError(selection.skip.empty() ? "no case is selected" : "no case is left after --skip");
  }
  if (const auto exit = catalog.case_index.find(kCleanExitCase); exit != catalog.case_index.end()) {
    selected[exit->second] = !skipped[exit->second];
  }
  return selected;
}

Indices with_needs(const Catalog& catalog, const Selection& selection, std::vector<bool> included) {
  Indices cases;
  for (size_t index = 0; index < included.size(); ++index) {
    if (included[index]) {
      cases.push_back(index);
    }
  }
  for (size_t next = 0; next < cases.size(); ++next) {
    const Case& point = catalog.cases[cases[next]];
    if (!point.opt_in.empty() && !selection.with.contains(point.opt_in)) {
      continue;
    }
    for (const std::vector<std::string>* ids : {&point.needs, &point.uses}) {
      for (const std::string& id : *ids) {
        const size_t index = catalog.case_index.at(id);
        if (!included[index]) {
          included[index] = true;
          cases.push_back(index);
        }
      }
    }
  }
  return cases;
}

enum class Stage { capability, shared_worker, own_worker, exit };

Stage stage_of(const Case& point) {
  if (point.id == kCleanExitCase) {
    return Stage::exit;
  }
  if (!point.provides.empty()) {
    return Stage::capability;
  }
  return point.worker == WorkerKind::shared ? Stage::shared_worker : Stage::own_worker;
}

/// Under a budget, the cases that tell most for their time come first.
int urgency_of(const Catalog& catalog, const Case& point) {
  const Requirement& requirement = catalog.requirements.at(point.requirement);
  const bool is_cheap = point.depth == Depth::quick && point.worker == WorkerKind::shared;
  if (point.id == kCleanExitCase) {
    return 6;
  }
  if (const std::string name = operator_of(point); !name.empty()) {
    const bool is_float32 = point.id.ends_with("=float32");
    return is_float32 && point.required_for         ? 1
           : is_float32 && is_cheap                 ? 3
           : is_float32 || point.area == "workload" ? 4
                                                    : 5;
  }
  const bool is_must = requirement.level == Level::must;
  return is_cheap && is_must && requirement.profile == Profile::core ? 0
         : is_cheap && is_must                                       ? 2
         : is_cheap                                                  ? 3
                                                                     : 4;
}

Plan plan_of(const Catalog& catalog, const Selection& selection, const std::vector<bool>& selected) {
  Indices wanted = with_needs(catalog, selection, selected);
  std::sort(wanted.begin(), wanted.end(), [&](size_t left, size_t right) {
    return std::pair(stage_of(catalog.cases[left]), left) < std::pair(stage_of(catalog.cases[right]), right);
  });
  if (selection.budget > 0) {
    std::ranges::stable_sort(wanted, {},
                             [&](size_t index) { return urgency_of(catalog, catalog.cases[index]); });
  }
  Plan plan;
  plan.reserve(wanted.size());
  for (const size_t index : order_by_needs(catalog, wanted).order) {
    plan.push_back({&catalog.cases[index], !selected[index], plan.size()});
  }
  return plan;
}

bool belongs_to(const Shard& shard, const Case& point) {
  if (point.id == kCleanExitCase || point.id == kRecordedCallsCase) {
    return true;
  }
  // An operator that hangs is not tried in its other dtypes, so they stay together.
  const std::string_view key = !point.follows.empty()       ? family_of_case(point.follows)
                               : operator_of(point).empty() ? std::string_view(point.id)
                                                            : family_of_case(point.id);
  return stable_hash(key) % shard.count == shard.number - 1;
}

}  // namespace

Plan make_plan(const Catalog& catalog, const Selection& selection) {
  for (const std::string& word : selection.with) {
    if (std::find(opt_ins().begin(), opt_ins().end(), word) == opt_ins().end()) {
      throw InputError("--with takes " + join(opt_ins(), ", ") + ", not " + in_quotes(word) +
                       suggestion(word, opt_ins()));
    }
  }
  return plan_of(catalog, selection, select_cases(catalog, selection));
}

Plan shard_of(const Catalog& catalog, const Selection& selection, Plan whole) {
  if (!selection.shard) {
    return whole;
  }
  const auto index_of = [&](const PlannedCase& planned) {
    return static_cast<size_t>(planned.definition - catalog.cases.data());
  };
  std::vector<bool> own(catalog.cases.size(), false);
  for (const PlannedCase& planned : whole) {
    own[index_of(planned)] = !planned.prerequisite && belongs_to(*selection.shard, *planned.definition);
  }
  std::vector<bool> wanted(catalog.cases.size(), false);
  for (const size_t index : with_needs(catalog, selection, own)) {
    wanted[index] = true;
  }
  std::erase_if(whole, [&](const PlannedCase& planned) { return !wanted[index_of(planned)]; });
  for (PlannedCase& planned : whole) {
    planned.prerequisite = !own[index_of(planned)];
  }
  return whole;
}

std::string fingerprint_of(const Plan& plan) {
  std::string all;
  for (const PlannedCase& planned : plan) {
    const Case& point = *planned.definition;
    nlohmann::json parameters = point.parameters;
    // These hold paths, which differ between machines.
    if (!operator_of(point).empty() || !point.follows.empty()) {
      parameters["recorded"] = parameters.contains("recorded");
      parameters.erase("twin_file");
      for (nlohmann::json& call : parameters["calls"]) {
        call.erase("place");
      }
    }
    all += fingerprint(
        join({point.id, point.requirement, point.probe.name, point.skipped_because, join(point.needs, " "),
              planned.prerequisite ? "prerequisite" : "", dump_json(parameters)},
             "\n"));
  }
  return fingerprint(all);
}

}  // namespace conform
