#include "harness/gate/baseline_update.h"

#include <algorithm>
#include <unordered_map>

#include "harness/catalog/patterns.h"

namespace conform {
namespace {

/// The patterns that could stand for a case among others, the widest first.
std::vector<std::string> wider_patterns(const Result& result) {
  const std::string family(family_of_case(result.id));
  if (!result.op.workload.empty()) {
    return {"workload." + result.op.workload.front().name + ".*"};
  }
  if (result.op.name.empty()) {
    return {family};
  }
  const std::string matrix = result.id.substr(family.size());
  return {"ops.*" + matrix, family.substr(0, family.rfind('.')) + ".*", family};
}

class Updater {
 public:
  Updater(const Baseline& old, const Run& run)
      : old_(old), run_(run), depth_(operator_depth(run)), stale_(old.entries.size(), false) {
    for (const BaselineEntry& entry : old.entries) {
      index_.add(entry.pattern);
    }
  }

  Baseline update() {
    Baseline updated = old_;
    find_stale_entries();
    updated.entries.clear();
    for (size_t number = 0; number < stale_.size(); ++number) {
      if (!stale_[number]) {
        updated.entries.push_back(old_.entries[number]);
      }
    }
    add_entries(updated.entries);
    note_support(updated);
    return updated;
  }

 private:
  bool is_out_of_date(const BaselineEntry& entry, const Result& result) const {
    if (result.outcome == Outcome::pass) {
      return outdates(result, entry, depth_);
    }
    return result.outcome == Outcome::unsupported && !entry.flaky && entry.pattern == result.id;
  }

  void find_stale_entries() {
    for (size_t number = 0; run_.baseline && number < stale_.size(); ++number) {
      stale_[number] = run_.baseline->unmatched.contains(old_.entries[number].pattern);
    }
    for (const Result& result : run_.results) {
      // Past a stale entry, the next narrowest comes to apply.
      for (const size_t number :
           result.area == kEnvironmentArea ? std::vector<size_t>() : index_.matches(result.id)) {
        if (is_out_of_date(old_.entries[number], result)) {
          stale_[number] = true;
        } else if (old_.entries[number].flaky) {
          break;
        }
      }
    }
  }

  /// The entry that the result needs beyond those that stay.
  std::optional<BaselineEntry> entry_for(const Result& result) const {
    const std::vector<size_t> matches = index_.matches(result.id);
    const BaselineEntry* earlier = matches.empty() ? nullptr : &old_.entries[matches.front()];
    const bool stays = earlier != nullptr && !stale_[matches.front()];
    if (result.area == kEnvironmentArea || (stays && !is_fault(result.outcome))) {
      return std::nullopt;
    }
    if (!is_fault(result.outcome)) {
      // A pattern that is split up must not lose the cases of which this run says nothing.
      const bool is_unjudged = result.outcome != Outcome::pass && result.outcome != Outcome::unsupported;
      if (earlier == nullptr || !is_unjudged) {
        return std::nullopt;
      }
      BaselineEntry kept = *earlier;
      kept.pattern = result.id;
      return kept;
    }
    const bool flaky = result.flaky || (earlier != nullptr && earlier->flaky);
    const bool improved =
        stays && earlier->pattern == result.id && !flaky && is_worse(earlier->outcome, result.outcome);
    if (stays && earlier->flaky == flaky && !is_worse(result.outcome, earlier->outcome) && !improved) {
      return std::nullopt;
    }
    return BaselineEntry{.pattern = result.id,
                         .outcome = result.outcome,
                         .flaky = flaky,
                         .depth = result.op.name.empty() ? old_.depth : depth_,
                         .note = earlier == nullptr ? Note() : earlier->note};
  }

  /// Only a run that saw all the cases of a pattern can tell that they all fail.
  bool may_widen(const Result& result) const {
    const Selection& selection = run_.selection;
    return selection.only.empty() && selection.skip.empty() && !selection.shard &&
           (result.op.name.empty() || depth_ != Depth::quick);
  }

  void add_entries(std::vector<BaselineEntry>& entries) const {
    struct Candidate {
      std::optional<BaselineEntry> shared;
      size_t cases = 0;
      bool is_spoilt = false;
    };
    std::unordered_map<std::string, Candidate> candidates;
    std::vector<std::pair<const Result*, BaselineEntry>> wanted;
    for (const Result& result : run_.results) {
      std::optional<BaselineEntry> entry = entry_for(result);
      if (entry) {
        wanted.emplace_back(&result, *entry);
        entry->pattern.clear();
      }
      // What is unsupported today may pass tomorrow, and must not then look stale.
      for (const std::string& pattern :
           may_widen(result) ? wider_patterns(result) : std::vector<std::string>()) {
        Candidate& candidate = candidates[pattern];
        candidate.is_spoilt |=
            !entry || !is_fault(result.outcome) || (candidate.shared && candidate.shared != entry);
        candidate.shared = entry;
        ++candidate.cases;
      }
    }
    std::map<std::string, BaselineEntry> by_pattern;
    for (BaselineEntry& entry : entries) {
      by_pattern.emplace(entry.pattern, std::move(entry));
    }
    for (auto& [result, entry] : wanted) {
      entry.pattern = widest(*result, [&](const std::string& pattern) {
        const auto found = candidates.find(pattern);
        return found == candidates.end() || found->second.is_spoilt ? 0 : found->second.cases;
      });
      by_pattern[entry.pattern] = entry;
    }
    entries.clear();
    for (auto& [pattern, entry] : by_pattern) {
      entries.push_back(std::move(entry));
    }
  }

  /// The pattern for the most cases, and among those the narrowest. `cases_of` is 0 for one that cannot be
  /// used.
  template <typename Count>
  std::string widest(const Result& result, const Count& cases_of) const {
    std::string best = result.id;
    // An entry that stays could be narrower than a wide one, and would then prevail.
    if (std::ranges::any_of(index_.matches(result.id), [&](size_t number) { return !stale_[number]; })) {
      return best;
    }
    size_t most = 2;
    for (const std::string& pattern : wider_patterns(result)) {
      if (const size_t cases = cases_of(pattern); cases >= most) {
        best = pattern;
        most = cases;
      }
    }
    return best;
  }

  void note_support(Baseline& baseline) const {
    std::unordered_map<std::string_view, std::string> capability_of;
    for (const auto& [capability, id] : run_.capabilities) {
      capability_of.emplace(id, capability);
    }
    for (const Result& result : run_.results) {
      const auto capability = capability_of.find(result.id);
      if (result.outcome == Outcome::unsupported) {
        baseline.operators.erase(result.id);
        if (capability != capability_of.end()) {
          baseline.capabilities.erase(capability->second);
        }
      } else if (capability != capability_of.end() && result.outcome == Outcome::pass &&
                 result.area != kEnvironmentArea) {
        baseline.capabilities.insert(capability->second);
      } else if (shows_support(result)) {
        // Fewer calls, or a case that ended early, may have missed the worst route.
        Route& route = baseline.operators[result.id];
        const bool saw_all = result.outcome == Outcome::pass && depth_ >= old_.depth;
        route = saw_all ? result.op.route : std::max(route, result.op.route);
      }
    }
  }

  const Baseline& old_;
  const Run& run_;
  Depth depth_;
  PatternIndex index_;
  std::vector<bool> stale_;
};

}  // namespace

Baseline update_baseline(const Baseline& old, const Run& run) { return Updater(old, run).update(); }

}  // namespace conform
