#include "harness/supervisor/operator_runner.h"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "harness/model/operator_cases.h"
#include "harness/model/protocol.h"
#include "harness/model/text.h"

namespace conform {
namespace {

constexpr size_t kMostAvoided = 4;
constexpr size_t kMostShrunk = 100;
constexpr size_t kMostRerunsOfGroup = 3;
constexpr size_t kMostReruns = 60;

/// The number of the call in which the worker was lost, if it was lost in that kind of step.
std::optional<int64_t> lost_in(const Result& result, std::string_view kind) {
  const std::string& step = result.evidence.step;
  if ((result.outcome != Outcome::crash && result.outcome != Outcome::timeout) || !step.starts_with(kind)) {
    return std::nullopt;
  }
  int64_t number = 0;
  const auto parsed = std::from_chars(step.data() + kind.size(), step.data() + step.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<Result> OperatorRunner::settle(const PlannedCase& planned) const {
  const auto hung = hung_in_.find(operator_of(*planned.definition));
  if (hung == hung_in_.end()) {
    return std::nullopt;
  }
  Result result = blank_result(planned);
  result.outcome = Outcome::blocked;
  result.cause = hung->second;
  result.message = "not tried after " + hung->second + " timed out";
  return result;
}

Attempt OperatorRunner::run(CaseRunner& runner, const PlannedCase& planned, const Briefing& briefing) {
  while (!kernels_ && questions_left_ > 0) {
    --questions_left_;
    kernels_ = runner.kernels();
  }
  Attempt attempt = run_past_host_faults(runner, planned, briefing);
  Result& result = attempt.result;
  if (!is_fault(result.outcome)) {
    return attempt;
  }
  ++failures_;
  describe_loss(runner, planned, briefing, result);
  // A hang on invalid input says nothing of valid input.
  if (result.outcome == Outcome::timeout && !has_invalid_inputs(result.id)) {
    hung_in_.emplace(result.op.name, result.id);
  }
  result.op.group = groups_.add(result);
  repro_names_.assign(result);
  return attempt;
}

Attempt OperatorRunner::run_past_host_faults(CaseRunner& runner, const PlannedCase& planned,
                                             Briefing briefing) {
  const std::string& id = planned.definition->id;
  const bool shrinks = failures_ < kMostShrunk;
  if (!shrinks) {
    briefing.more_parameters["shrink"] = false;
  }
  double seconds = 0;
  const auto run_once = [&](const Briefing& told) {
    Attempt attempt = runner.run(planned, told);
    attempt.result.seconds = seconds += attempt.result.seconds;
    return attempt;
  };
  for (size_t left_out = 0;; ++left_out) {
    add_avoided(id, briefing);
    Attempt attempt = run_once(briefing);
    if (shrinks && lost_in(attempt.result, protocol::kHostCallStep)) {
      // It may have been lost in shrinking a wrong call, and to leave that call out would hide the failure.
      Briefing unshrunk = briefing;
      unshrunk.more_parameters["shrink"] = false;
      attempt = run_once(unshrunk);
    }
    Result& result = attempt.result;
    const std::optional<int64_t> call = lost_in(result, protocol::kHostCallStep);
    if (!call) {
      if (left_out > 0 && result.outcome == Outcome::pass) {
        result.message += (result.message.empty() ? "" : "; ") + counted(left_out, "call") +
                          " left out, in which PyTorch's CPU kernel crashes or hangs";
      }
      return attempt;
    }
    if (left_out == kMostAvoided) {
      result.outcome = Outcome::skipped;
      result.skip = SkipKind::environment;
      result.message = "PyTorch's CPU kernel crashes or hangs in more than " + counted(kMostAvoided, "call") +
                       ": " + result.message;
      return attempt;
    }
    avoided_[id].insert(*call);
  }
}

void OperatorRunner::describe_loss(CaseRunner& runner, const PlannedCase& planned, Briefing briefing,
                                   Result& result) const {
  const std::optional<int64_t> call = lost_in(result, protocol::kDeviceCallStep);
  if (!call) {
    return;
  }
  add_avoided(result.id, briefing);
  briefing.more_parameters["describe"] = *call;
  Result described;
  // Either ends the run at its next step, and must not take this result with it.
  try {
    described = runner.run(planned, briefing).result;
  } catch (const StartFailed&) {
    return;
  } catch (const Interrupted&) {
    return;
  }
  if (described.outcome == Outcome::fail && !described.op.script.empty()) {
    result.evidence.step = std::move(described.evidence.step);
    result.op.variant = std::move(described.op.variant);
    result.op.script = std::move(described.op.script);
  }
}

void OperatorRunner::add_avoided(const std::string& id, Briefing& briefing) const {
  if (const auto calls = avoided_.find(id); calls != avoided_.end()) {
    briefing.more_parameters["avoid"] = calls->second;
  }
}

std::optional<Briefing> OperatorRunner::brief_rerun(const Result& failure, Briefing briefing) {
  if (reruns_ == kMostReruns || ++reruns_by_group_[failure.op.group] > kMostRerunsOfGroup) {
    return std::nullopt;
  }
  ++reruns_;
  add_avoided(failure.id, briefing);
  // Only its outcome is wanted.
  briefing.more_parameters["shrink"] = false;
  return briefing;
}

std::optional<std::vector<std::string>> OperatorRunner::unreached(const std::vector<Result>& results) const {
  std::unordered_set<std::string_view> reached;
  for (const Result& result : results) {
    reached.insert(result.op.reached.begin(), result.op.reached.end());
  }
  std::optional<std::vector<std::string>> names = kernels_;
  if (names) {
    std::erase_if(*names, [&](const std::string& name) { return reached.contains(name); });
  }
  return names;
}

}  // namespace conform
