#include "reports/summary/tally.h"

#include <algorithm>
#include <unordered_map>

#include "harness/base/names.h"
#include "harness/catalog/areas.h"
#include "harness/gate/profiles.h"
#include "harness/gate/verdict.h"

namespace conform {
namespace {

Standing standing_of(const Run& run, const Result& result) {
  switch (result.outcome) {
    case Outcome::pass:
      return result.waived ? Standing::waived : Standing::met;
    case Outcome::unsupported:
      return fails_gate(run, result) ? Standing::failed : Standing::unsupported;
    case Outcome::blocked:
      return Standing::blocked;
    case Outcome::skipped:
      return is_excused(result) ? Standing::excused : Standing::skipped;
    case Outcome::error:
    case Outcome::not_run:
      return Standing::incomplete;
    default:
      return fails_gate(run, result) || result.expected ? Standing::failed : Standing::warning;
  }
}

std::vector<AreaTally> tally_areas(const Run& run) {
  std::unordered_map<std::string_view, RequirementTally> by_slug;
  for (const Result& result : run.results) {
    RequirementTally& tally = by_slug[result.requirement];
    tally.standing = std::max(tally.standing, standing_of(run, result));
    ++tally.cases;
    tally.passed += result.outcome == Outcome::pass ? 1 : 0;
  }
  std::map<std::string_view, std::vector<RequirementTally>, decltype(&area_before)> by_area(&area_before);
  for (const auto& [slug, requirement] : run.requirements) {
    by_area[requirement.area].emplace_back(by_slug[slug]).requirement = &requirement;
  }
  std::vector<AreaTally> areas;
  areas.reserve(by_area.size());
  for (auto& [area, requirements] : by_area) {
    areas.push_back({std::string(area), std::move(requirements)});
  }
  return areas;
}

std::vector<Group> group_by(const Run& run, const std::vector<Outcome>& outcomes,
                            std::string Result::* reason) {
  std::map<std::pair<Outcome, std::string_view>, size_t> places;
  std::vector<Group> groups;
  for (const Result& result : run.results) {
    if (std::find(outcomes.begin(), outcomes.end(), result.outcome) == outcomes.end()) {
      continue;
    }
    const auto [place, is_new] = places.try_emplace({result.outcome, result.*reason}, groups.size());
    if (is_new) {
      groups.push_back({&result});
    }
    ++groups[place->second].cases;
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](const Group& left, const Group& right) { return left.cases > right.cases; });
  return groups;
}

}  // namespace

const std::string& standing_name(Standing standing) {
  static const std::vector<std::string> all = {"not selected", "skipped", "unsupported", "met",
                                               "skipped",      "waived",  "incomplete",  "blocked",
                                               "warning",      "failed"};
  return all.at(static_cast<size_t>(standing));
}

size_t AreaTally::count(Standing standing) const {
  return std::count_if(requirements.begin(), requirements.end(), [&](const RequirementTally& tally) {
    return tally.standing == standing && !tally.requirement->detects;
  });
}

size_t AreaTally::total() const {
  return std::ranges::count_if(requirements,
                               [](const RequirementTally& tally) { return !tally.requirement->detects; });
}

Tally::Tally(const Run& run)
    : areas(tally_areas(run)),
      causes(find_causes(run)),
      blocked(group_by(run, {Outcome::blocked}, &Result::cause)),
      not_judged(
          group_by(run, {Outcome::unsupported, Outcome::skipped, Outcome::not_run}, &Result::message)) {
  std::ranges::transform(causes, std::back_inserter(failures), &Cause::example);
  const std::set<const Result*> examples(failures.begin(), failures.end());
  for (const Result& result : run.results) {
    ++outcomes[result.outcome];
    if ((is_fault(result.outcome) || result.outcome == Outcome::error || fails_gate(run, result)) &&
        !examples.contains(&result)) {
      failures.push_back(&result);
    }
    if (result.op.route != Route::none && result.op.workload.empty() &&
        (result.outcome == Outcome::pass || is_fault(result.outcome))) {
      Route& worst = routes[result.op.name];
      worst = std::max(worst, result.op.route);
    }
    if (result.flaky) {
      flaky.push_back(&result);
    }
  }
  const auto rest = std::stable_partition(failures.begin(), failures.end(),
                                          [&](const Result* result) { return fails_gate(run, *result); });
  std::stable_partition(rest, failures.end(),
                        [](const Result* result) { return result->outcome == Outcome::error; });
}

size_t Tally::count(Standing standing) const {
  size_t sum = 0;
  for (const AreaTally& area : areas) {
    sum += area.area == kEnvironmentArea ? 0 : area.count(standing);
  }
  return sum;
}

size_t Tally::total() const {
  size_t sum = 0;
  for (const AreaTally& area : areas) {
    sum += area.area == kEnvironmentArea ? 0 : area.total();
  }
  return sum;
}

}  // namespace conform
