#include "harness/gate/baseline_update.h"

#include <algorithm>
#include <unordered_map>

#include "harness/catalog/patterns.h"

namespace conform {
namespace {

/// The patterns that could stand for a case among others, the widest first.
std::vector<std::string> wider_patterns(const Result& result) {
  const std::string family(family_of_case(result.id));
  if (result.area == kShadowArea) {
    return {};
  }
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
      : old_(old), run_(run), settings_(call_settings(run)), stale_(old.entries.size(), false) {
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
    note_capabilities(updated);
    note_shown(updated);
    return updated;
  }

 private:
  bool is_out_of_date(const BaselineEntry& entry, const Result& result) const {
    if (result.outcome == Outcome::pass) {
      return outdates(result, entry, settings_.depth);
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
           is_about_pytorch(result) ? std::vector<size_t>() : index_.matches(result.id)) {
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
    if (is_about_pytorch(result) || (stays && !is_fault(result.outcome))) {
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
                         .depth = result.op.name.empty() ? old_.depth : settings_.depth,
                         .note = earlier == nullptr ? Note() : earlier->note};
  }

  bool covers_all() const {
    const Selection& selection = run_.selection;
    return selection.only.empty() && selection.skip.empty() && !selection.shard && selection.budget == 0;
  }

  /// Only a run that saw all the cases of a pattern can tell that they all fail.
  bool may_widen(const Result& result) const {
    return covers_all() && (result.op.name.empty() || settings_.depth != Depth::quick);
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

  void note_capabilities(Baseline& baseline) const {
    const auto capability_of = run_.capabilities_by_case();
    for (const Result& result : run_.results) {
      const auto capability = capability_of.find(result.id);
      if (capability != capability_of.end() && result.outcome == Outcome::unsupported) {
        baseline.capabilities.erase(std::string(capability->second));
      } else if (capability != capability_of.end() && result.outcome == Outcome::pass &&
                 !is_about_pytorch(result)) {
        baseline.capabilities.emplace(capability->second);
      }
    }
  }

  /// Whether the case did not run only because of a failure that comes and goes.
  bool waits_for_flaky_case(const Result& result, const std::set<std::string_view>& flaky) const {
    const std::optional<size_t> entry = result.cause.empty() ? std::nullopt : index_.narrowest(result.cause);
    return result.outcome == Outcome::blocked &&
           (flaky.contains(result.cause) || (entry && old_.entries[*entry].flaky));
  }

  void note_shown(Baseline& baseline) const {
    if (old_.settings.generator == 0 ||
        (covers_all() && settings_.depth >= old_.settings.depth && settings_.generator > 0)) {
      baseline.settings = settings_.generator > 0 ? settings_ : CallSettings();
    }
    if (run_.baseline) {
      std::erase_if(baseline.shown,
                    [&](const auto& entry) { return run_.baseline->unmatched.contains(entry.first); });
    }
    std::set<std::string_view> flaky;
    for (const Result& result : run_.results) {
      if (result.flaky) {
        flaky.insert(result.id);
      }
      if (is_about_pytorch(result) || is_left_out(result, old_.settings, settings_) ||
          waits_for_flaky_case(result, flaky)) {
        continue;
      }
      const auto earlier = baseline.shown.extract(result.id);
      Shown shown = shown_by(result, settings_);
      shown.fault.reset();
      shown.flaky = false;
      const bool is_by_operator = is_listed_by_operator(result.id);
      if (!shown.worked || !is_by_operator) {
        shown.route = Route::none;
      }
      const bool has_content = shown.worked || !shown.findings.empty() || !shown.refused.empty();
      if (!has_content || (!shown.has_counts && !is_by_operator)) {
        continue;
      }
      // Other calls, or a case that ended early, may have missed what was known.
      if (earlier &&
          (baseline.settings != settings_ || (result.outcome != Outcome::fail && is_fault(result.outcome)))) {
        add_earlier(earlier.mapped(), baseline.settings != settings_, shown);
      }
      baseline.shown.emplace(result.id, std::move(shown));
    }
  }

  static void add_earlier(const Shown& earlier, bool with_counts, Shown& shown) {
    shown.route = shown.worked ? std::max(shown.route, earlier.route) : shown.route;
    if (!with_counts) {
      return;
    }
    shown.waived = shown.waived || earlier.waived;
    shown.has_counts = shown.has_counts || earlier.has_counts;
    for (const auto counts : {&Shown::findings, &Shown::refused}) {
      for (const auto& [name, count] : earlier.*counts) {
        (shown.*counts)[name] = count;
      }
    }
  }

  const Baseline& old_;
  const Run& run_;
  CallSettings settings_;
  PatternIndex index_;
  std::vector<bool> stale_;
};

}  // namespace

Baseline update_baseline(const Baseline& old, const Run& run) { return Updater(old, run).update(); }

}  // namespace conform
