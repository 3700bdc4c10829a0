#include "reports/summary/tables.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "harness/base/lists.h"
#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/results/workloads.h"

namespace conform {
namespace {

/// The standings besides `met`, in the order shown.
constexpr std::array kShortfalls = {Standing::failed,     Standing::warning,     Standing::blocked,
                                    Standing::incomplete, Standing::waived,      Standing::unsupported,
                                    Standing::skipped,    Standing::not_selected};

// Reports have one word for both kinds of skip.
template <typename Counts>
size_t shown_count(const Counts& counts, Standing standing) {
  return counts.count(standing) + (standing == Standing::skipped ? counts.count(Standing::excused) : 0);
}

std::string capability_state(const Result& result) {
  if (result.outcome == Outcome::pass) {
    return "present";
  }
  if (result.outcome == Outcome::unsupported) {
    return "absent";
  }
  if (result.skip == SkipKind::unchecked) {
    return "detected, not checked";
  }
  return is_fault(result.outcome) ? "broken" : "unknown";
}

}  // namespace

Table Table::limited_to(size_t most) && {
  if (rows.size() > most) {
    left_out += rows.size() - most;
    rows.resize(most);
  }
  return std::move(*this);
}

Table area_table(const Tally& tally) {
  Table table{.title = "Requirements by area", .header = {"area", "met"}, .numeric = true};
  std::vector<const AreaTally*> areas;
  for (const AreaTally& area : tally.areas) {
    if (area.count(Standing::not_selected) < area.total()) {
      areas.push_back(&area);
      table.rows.push_back(
          {area.area, std::to_string(area.count(Standing::met)) + "/" + std::to_string(area.total())});
    }
  }
  for (const Standing standing : kShortfalls) {
    if (std::none_of(areas.begin(), areas.end(),
                     [&](const auto* area) { return shown_count(*area, standing) > 0; })) {
      continue;
    }
    table.header.push_back(standing_name(standing));
    for (size_t row = 0; row < areas.size(); ++row) {
      const size_t count = shown_count(*areas[row], standing);
      table.rows[row].push_back(count == 0 ? "" : std::to_string(count));
    }
  }
  return table;
}

Table cause_table(const Tally& tally) {
  Table table{.title = "Fix these first", .header = {"cause", "fails", "blocks"}, .numeric = true};
  for (const Cause& cause : tally.causes) {
    const size_t blocked = cause.cases.size() - cause.failed;
    table.rows.push_back({one_line(cause.title, 120) + (cause.is_known ? " (known)" : ""),
                          std::to_string(cause.failed), blocked == 0 ? "" : std::to_string(blocked)});
  }
  return table;
}

Table baseline_table(const Run& run) {
  Table table{.title = "Since the baseline", .header = {"change", "case", "detail"}};
  if (!run.baseline) {
    return table;
  }
  constexpr std::array words{"new failure", "worse", "fixed", "lost", "falls back", "not checked"};
  for (size_t kind = 0; kind < words.size(); ++kind) {
    for (const auto& [id, change] : run.baseline->changes) {
      if (change.change == static_cast<Change>(kind)) {
        table.rows.push_back(
            {words.at(kind), id, change.change == Change::new_failure ? "" : change.message});
      }
    }
  }
  for (const auto& [pattern, message] : run.baseline->unmatched) {
    table.rows.push_back({"no such case", pattern, message});
  }
  return table;
}

Table route_table(const Run& run, const Tally& tally) {
  // By the route of the case that failed, which in another dtype may be another.
  std::map<Route, std::set<std::string_view>> failed;
  for (const Result* result : tally.failures) {
    if (is_fault(result->outcome) && result->op.workload.empty() && !result->op.name.empty()) {
      failed[result->op.route].insert(result->op.name);
    }
  }
  Table table{.title = "Operators by route", .header = {"route", "overloads", "failed"}, .numeric = true};
  for (const Route route : {Route::native, Route::composite, Route::fallback}) {
    const size_t wrong = failed[route].size();
    const auto all = std::ranges::count_if(tally.routes, [&](const auto& entry) {
      return entry.second == route || failed[route].contains(entry.first);
    });
    if (all > 0) {
      table.rows.push_back({name_of(route), std::to_string(all), std::to_string(wrong)});
    }
  }
  // After a few cases, nearly all are.
  if (const Reach reach = reach_of(run.overloads); reach.counted > 0 && run.selection.only.empty()) {
    table.rows.push_back({"kernel overloads reached",
                          std::to_string(reach.reached) + " of " + std::to_string(reach.counted) + " (" +
                              std::to_string(100 * reach.reached / reach.counted) + "%)",
                          ""});
  } else if (run.unreached && run.selection.only.empty()) {
    table.rows.push_back({"need a kernel, not reached", std::to_string(run.unreached->size()), ""});
  }
  int64_t pairs = 0;
  int64_t covered = 0;
  for (const Result& result : run.results) {
    pairs += std::clamp<int64_t>(result.op.pairs, 0, INT32_MAX);
    covered += std::clamp<int64_t>(result.op.pairs_covered, 0, INT32_MAX);
  }
  if (pairs > 0) {
    table.rows.push_back({"pairs of factors covered", std::to_string(100 * covered / pairs) + "%", ""});
  }
  return table;
}

Table refusal_table(const Run& run) {
  std::map<std::string, std::set<std::string_view>> operators;
  for (const Result& result : run.results) {
    for (const auto& [kind, count] : result.op.calls > 0 ? result.op.refused : Counts()) {
      operators[kind].insert(result.op.name);
    }
  }
  Table table{.title = "Calls refused by operators that take others",
              .header = {"kind of call", "operators"}};
  std::vector<std::pair<std::string, std::set<std::string_view>>> ranked(operators.begin(), operators.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second.size(); });
  for (const auto& [kind, names] : ranked) {
    table.rows.push_back({kind, join_first({names.begin(), names.end()}, 1)});
  }
  return table;
}

Table workload_table(const Run& run) {
  constexpr size_t most_named = 5;
  Table table{.title = "Workloads", .header = {"workload", "verdict", "fallback", "detail"}};
  for (const WorkloadSummary& summary : summarize_workloads(run)) {
    const std::vector<std::string> names = keys_of(summary.missing);
    std::string detail = describe_coverage(summary);
    if (summary.first_wrong != nullptr) {
      detail = "first in " + describe_origin(*summary.first_wrong);
    } else if (!names.empty()) {
      detail = "lacks " + join_first(names, most_named);
    }
    table.rows.push_back({summary.name, summary.verdict(),
                          percent(summary.fell_back, summary.computing) + " on the CPU", detail});
  }
  return table;
}

Table flaky_table(const Tally& tally) {
  Table table{.title = "Flaky: failed, then passed alone", .header = {"case", "failed after"}};
  for (const Result* result : tally.flaky) {
    table.rows.push_back({result->id, result->ran_after.empty() ? "" : result->ran_after.back()});
  }
  return table;
}

Table not_judged_table(const Tally& tally) {
  Table table{.title = "Not judged", .header = {"outcome", "cases", "reason", "first case"}};
  for (const Group& group : tally.not_judged) {
    const Result& first = *group.first;
    table.rows.push_back({name_of(first.outcome), std::to_string(group.cases), first.message, first.id});
  }
  return table;
}

std::vector<ProfileGroup> profile_groups(const Run& run) {
  std::vector<ProfileGroup> groups;
  for (const auto& [profile, met] : run.verdict.profiles) {
    const auto gap = run.verdict.profile_gaps.find(profile);
    const ProfileGroup own{name_of(profile), met ? "met" : "not met",
                           met || gap == run.verdict.profile_gaps.end() ? "" : gap->second};
    if (!groups.empty() && groups.back().status == own.status && groups.back().gap == own.gap) {
      groups.back().names += ", " + own.names;
    } else {
      groups.push_back(own);
    }
  }
  return groups;
}

Table profile_table(const Run& run) {
  Table table{.title = "Profiles", .header = {"profile", "status"}};
  for (const ProfileGroup& group : profile_groups(run)) {
    table.rows.push_back({group.names, group.status + (group.gap.empty() ? "" : ": " + group.gap)});
  }
  if (!run.precision.empty()) {
    table.rows.push_back({"declared precision", run.precision});
  }
  return table;
}

Table capability_table(const Run& run) {
  const auto capability_of = run.capabilities_by_case();
  Table table{.title = "Capabilities", .header = {"capability", "state", "detail"}};
  for (const Result& result : run.results) {
    if (const auto found = capability_of.find(result.id); found != capability_of.end()) {
      table.rows.push_back({std::string(found->second), capability_state(result), result.message});
    }
  }
  return table;
}

std::string backend_title(const Run& run) {
  const std::string title =
      one_line(run.backend.name.empty() ? join(run.backend.sources, ", ") : run.backend.name);
  return (title.empty() ? "unnamed backend" : title) +
         (run.label.empty() ? "" : " " + one_line(run.label, 120));
}

std::string setting_line(const Run& run) {
  std::string line = backend_title(run);
  if (run.backend.device_count > 0) {
    line += ", " + counted(run.backend.device_count, "device");
  }
  if (!run.host.torch_version.empty()) {
    line += ", on PyTorch " + one_line(run.host.torch_version);
    line += run.host.python_version.empty() ? " without Python"
                                            : " with Python " + one_line(run.host.python_version);
  }
  return line;
}

std::string requirement_line(const Tally& tally) {
  std::vector<std::string> parts;
  for (const Standing standing : kShortfalls) {
    if (const size_t count = shown_count(tally, standing); count > 0) {
      const std::string& name = standing_name(standing);
      parts.push_back(standing == Standing::warning ? counted(count, name)
                                                    : std::to_string(count) + " " + name);
    }
  }
  return std::to_string(tally.count(Standing::met)) + " of " + counted(tally.total(), "requirement") +
         " met" + (parts.empty() ? "" : "; " + join(parts, ", "));
}

std::string case_line(const Run& run, const Tally& tally) {
  std::vector<std::string> parts;
  parts.reserve(tally.outcomes.size());
  for (const auto& [outcome, count] : tally.outcomes) {
    parts.push_back(std::to_string(count) + " " + name_of(outcome));
  }
  const auto known = std::ranges::count(run.results, true, &Result::expected);
  return counted(run.results.size(), "case") +
         (run.selection.shard ? " of shard " + run.selection.shard->text() : "") + " in " +
         decimal(run.seconds, 1) + " s" + (parts.empty() ? "" : ": " + join(parts, ", ")) +
         (known == 0 ? "" : "; the baseline expects " + std::to_string(known) + " of the failures") +
         (run.resumed == 0 ? "" : "; " + std::to_string(run.resumed) + " resumed from the journal");
}

std::string gate_line(const Run& run) {
  if (run.verdict.gate == Gate::incomplete) {
    return "Gate incomplete";
  }
  return run.verdict.gate == Gate::pass ? "Gate passed" : "Gate failed";
}

std::string describe_coverage(const WorkloadSummary& summary) {
  std::vector<std::string> parts;
  if (const Result* result = summary.first_unchecked) {
    parts.push_back(percent(summary.checked, summary.uses) + " of the calls were checked, but not all of " +
                    result->op.name + ": " + one_line(result->message, 160));
  }
  if (summary.scaled > 0) {
    parts.push_back(counted(summary.scaled, "call") + " scaled down");
  }
  if (summary.merged > 0) {
    parts.push_back(counted(summary.merged, "call") + " merged with others of other lengths");
  }
  return join(parts, "; ");
}

std::string describe_origin(const Result& result) {
  const WorkloadFacts& facts = result.op.workload.front();
  return (facts.backward ? "the backward of " : "") + result.op.name +
         (facts.module.empty() ? "" : " in " + facts.module) +
         (facts.source.empty() ? "" : " at " + facts.source);
}

std::string percent(int64_t part, int64_t whole) {
  if (part <= 0 || part >= whole) {
    return part <= 0 ? "0%" : "100%";
  }
  return decimal(std::clamp(100 * static_cast<double>(part) / static_cast<double>(whole), 1.0, 99.0), 0) +
         "%";
}

std::string decimal(double value, int places) {
  std::array<char, 64> digits{};
  const auto [end, error] =
      std::to_chars(digits.data(), digits.data() + digits.size(), value, std::chars_format::fixed, places);
  return std::isfinite(value) && error == std::errc() ? std::string(digits.data(), end) : "0";
}

}  // namespace conform
