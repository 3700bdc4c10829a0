#include "harness/gate/ratchet.h"

#include <algorithm>

#include "harness/base/text.h"
#include "harness/base/version.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/gate/baseline.h"

namespace conform {
namespace {

/// A known finding covers one of the same sort that takes more to trigger, and a lost worker covers any sort.
bool covers(FindingKey known, const FindingKey& found, bool same_calls) {
  // Which samples are wrong may depend on their values.
  if (!same_calls) {
    known.trigger.erase(kSampleKind);
  }
  return (known.what == found.what || known.what == name_of(Outcome::crash) ||
          known.what == name_of(Outcome::timeout)) &&
         std::ranges::includes(found.trigger, known.trigger);
}

std::optional<BaselineChange> worse_fault(const Shown& shown, const Result& result, bool same_calls,
                                          const OperatorFindings* of_other_dtypes) {
  if (!shown.fault) {
    return BaselineChange{Change::new_failure, "it is not known to fail"};
  }
  if (is_worse(result.outcome, *shown.fault)) {
    return BaselineChange{Change::worse, "it was a failure, and now it is a " + name_of(result.outcome)};
  }
  if (shown.findings.empty() || shown.flaky) {
    return std::nullopt;
  }
  Counts unknown;

  for (const CaseFinding& finding : result.findings) {
    const FindingKey found = FindingKey::parse(finding.key);
    const auto is_covered = [&](const auto& known) {
      return covers(FindingKey::parse(known.first), found, same_calls);
    };
    if (std::ranges::none_of(shown.findings, is_covered) &&
        (of_other_dtypes == nullptr || !of_other_dtypes->has(result.id, found))) {
      unknown[finding.key] = finding.calls;
    }
  }
  if (!unknown.empty()) {
    return BaselineChange{Change::worse, "it has a new finding: " + describe_kinds(unknown)};
  }
  // A kernel that reads stray memory is right by chance in a call or two. A worker that is lost ends the
  // count early.
  const int64_t known = total(shown.findings);
  const int64_t wrong = wrong_calls(result);
  if (same_calls && shown.fault == Outcome::fail && wrong > known + std::max<int64_t>(2, known / 8)) {
    return BaselineChange{
        Change::worse, "its wrong calls went from " + std::to_string(known) + " to " + std::to_string(wrong)};
  }
  return std::nullopt;
}

/// Whether calls of this kind were not shown to be right: they were refused or wrong, as they are or with
/// fewer factors.
bool was_not_taken(const Shown& shown, const std::string& name, const Result& result) {
  const CallKind kind = kind_named(name);
  const auto was_refused = [&](const auto& entry) {
    if (entry.first != kSampleKind) {
      return std::ranges::includes(kind, kind_named(entry.first));
    }
    // The variants of a refused sample are counted with it, and show only once it is taken.
    const auto now = result.op.refused.find(kSampleKind);
    return kind.empty() || now == result.op.refused.end() || now->second < entry.second;
  };
  const auto was_wrong = [&](const auto& entry) {
    const CallKind trigger = FindingKey::parse(entry.first).trigger;
    const bool is_gone = std::ranges::count(result.findings, entry.first, &CaseFinding::key) == 0;
    return is_gone && (trigger.contains(kSampleKind) || std::ranges::includes(kind, trigger));
  };
  return std::ranges::any_of(shown.refused, was_refused) || std::ranges::any_of(shown.findings, was_wrong);
}

bool has_new_kinds(const CallSettings& before, const CallSettings& now) {
  return now.depth > before.depth || now.torch != before.torch || now.generator != before.generator;
}

Counts new_refusals(const Shown& shown, const CallSettings& before, const Result& result,
                    const CallSettings& now) {
  const bool took_calls = shown.worked || !shown.refused.empty();
  // After a lost worker, calls were left that nothing is known of.
  const bool was_cut_short = shown.fault && shown.fault != Outcome::fail;
  if (!shown.has_counts || !took_calls || was_cut_short) {
    return {};
  }

  Counts refused;
  for (const auto& [kind, count] : result.op.refused) {
    // Of calls that were never made before, only a kind that is refused whole can be told from them.
    const bool may_be_new = has_new_kinds(before, now) && (result.op.checked.contains(kind) ||
                                                           kind == kOtherDtypeKind || kind == kExcusedKind);
    const auto known = shown.refused.find(kind);
    const bool has_grown = before == now && known != shown.refused.end() && count > known->second &&
                           total(result.op.refused) >
                               total(shown.refused) + (result.findings.empty() ? total(shown.findings) : 0);
    if (has_grown || (!may_be_new && !was_not_taken(shown, kind, result))) {
      refused[kind] = count;
    }
  }
  return refused;
}

}  // namespace

void OperatorFindings::add(const std::string& id, const Shown& shown) {
  for (const auto& [text, calls] : is_listed_by_operator(id) ? shown.findings : Counts()) {
    // A dtype that is wrong in plain calls says nothing of when another is.
    if (FindingKey key = FindingKey::parse(text);
        !key.trigger.empty() && !key.trigger.contains(kSampleKind)) {
      by_operator_[operator_in(id)].push_back(std::move(key));
    }
  }
}

bool OperatorFindings::has(const std::string& id, const FindingKey& found) const {
  const auto known = is_listed_by_operator(id) ? by_operator_.find(operator_in(id)) : by_operator_.end();
  return known != by_operator_.end() && std::ranges::any_of(known->second, [&](const FindingKey& key) {
           return key.what == found.what && std::ranges::includes(found.trigger, key.trigger);
         });
}

CallSettings call_settings(const Run& run) {
  const bool lacks_calls =
      std::ranges::find(run.results, kRecordedCallsCase, &Result::id) != run.results.end();

  return {.depth = lacks_calls ? Depth::quick : run.selection.depth,
          .seed = run.seed,
          .torch = minor_of(run.host.torch_version),
          .generator = run.generator};
}

Shown shown_by(const Result& result, const CallSettings& settings) {
  const bool is_operator = !result.op.name.empty();
  Shown shown{.worked = result.outcome == Outcome::pass || (is_operator && is_fault(result.outcome)),
              .waived = result.waived,
              .route = result.op.route,
              .fault = is_fault(result.outcome) ? std::optional(result.outcome) : std::nullopt,
              .flaky = result.flaky,
              .has_counts = settings.generator > 0 || (!is_operator && result.outcome == Outcome::pass)};
  for (const CaseFinding& finding : result.findings) {
    shown.findings[finding.key] = finding.calls;
  }
  // A workload's case is unsupported when any of its calls is, and may still have others to lose.
  if (shown.worked || result.op.calls > 0) {
    shown.refused = result.op.refused;
  }
  return shown;
}

bool is_worse(Outcome found, Outcome known) {
  return is_fault(found) && found != Outcome::fail && known == Outcome::fail;
}

bool is_left_out(const Result& result, const CallSettings& before, const CallSettings& now) {
  switch (result.skip) {
    case SkipKind::opt_in:
    case SkipKind::no_python:
    case SkipKind::torch_version:
    case SkipKind::inconclusive:
    case SkipKind::budget:
      return true;
    case SkipKind::environment:
      return before.torch != now.torch;
    case SkipKind::not_applicable:
      // Under other settings the CPU may accept none of its calls.
      return before.torch != now.torch || (!result.op.name.empty() && before != now);
    default:
      return result.outcome == Outcome::error || result.outcome == Outcome::not_run;
  }
}

std::optional<BaselineChange> worsening(const Shown& shown, const CallSettings& before, const Result& result,
                                        const CallSettings& now, const OperatorFindings& known) {
  if (is_about_pytorch(result)) {
    return std::nullopt;
  }
  if (is_fault(result.outcome)) {
    // New calls may show in this dtype what the earlier ones showed only in another.
    const bool has_other_calls = now.seed != before.seed || has_new_kinds(before, now);
    if (std::optional<BaselineChange> change =
            worse_fault(shown, result, before == now, has_other_calls ? &known : nullptr)) {
      return change;
    }
  } else if (result.outcome != Outcome::pass && shown.worked) {
    if (is_left_out(result, before, now)) {
      return result.outcome == Outcome::skipped
                 ? std::optional(BaselineChange{Change::unchecked, one_line(result.message)})
                 : std::nullopt;
    }
    return BaselineChange{Change::lost, (shown.fault ? "some of its calls were right" : "it passed") +
                                            (", and now it is " + name_of(result.outcome))};
  }
  if (result.waived && shown.worked && shown.has_counts && !shown.waived && !shown.fault) {
    return BaselineChange{Change::worse, "it now passes only under a looser tolerance"};
  }
  if (const Counts refused = new_refusals(shown, before, result, now); !refused.empty()) {
    return BaselineChange{Change::lost, "it now refuses calls that it took: " + describe_kinds(refused)};
  }
  if (result.op.route == Route::fallback && shown.worked &&
      (shown.route == Route::native || shown.route == Route::composite)) {
    return BaselineChange{Change::fell_back,
                          "its route was " + name_of(shown.route) + ", and now it falls back to the CPU"};
  }
  return std::nullopt;
}

bool fails_gate(Change change, const GatePolicy& policy) {
  return change == Change::fell_back ? policy.no_new_fallback : change != Change::unchecked;
}

}  // namespace conform
