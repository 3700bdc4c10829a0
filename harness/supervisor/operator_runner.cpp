#include "harness/supervisor/operator_runner.h"

#include <charconv>

#include "harness/base/text.h"
#include "harness/catalog/operators/cases.h"
#include "harness/protocol/protocol.h"

namespace conform {
namespace {

constexpr size_t kMostAvoided = 4;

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

Attempt run_past_host_faults(WorkerPool& pool, const PlannedCase& planned, CaseRequest request) {
  const bool shrinks = request.more_parameters.value("shrink", true);
  std::set<int64_t> avoided;
  double seconds = 0;
  const auto run_once = [&](const CaseRequest& told) {
    Attempt attempt = pool.run(planned, told);
    attempt.result.seconds = seconds += attempt.result.seconds;
    attempt.avoided = avoided;
    return attempt;
  };
  for (size_t left_out = 0;; ++left_out) {
    Attempt attempt = run_once(request);
    if (shrinks && lost_in(attempt.result, protocol::kHostCallStep)) {
      // It may have been lost in shrinking a wrong call, and to leave that call out would hide the failure.
      CaseRequest unshrunk = request;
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
    avoided.insert(*call);
    request.more_parameters["avoid"] = avoided;
  }
}

void describe_loss(WorkerPool& pool, const PlannedCase& planned, CaseRequest request, Attempt& attempt) {
  Result& result = attempt.result;
  const std::optional<int64_t> call = lost_in(result, protocol::kDeviceCallStep);
  if (!call) {
    return;
  }
  request.more_parameters["avoid"] = attempt.avoided;
  request.more_parameters["describe"] = *call;
  Result described;
  // Either ends the run at its next step, and must not take this result with it.
  try {
    described = pool.run(planned, request).result;
  } catch (const StartFailed&) {
    return;
  } catch (const Interrupted&) {
    return;
  }
  if (described.outcome == Outcome::fail && !described.op.script.empty()) {
    result.evidence.step = std::move(described.evidence.step);
    result.op.variant = std::move(described.op.variant);
    result.op.script = std::move(described.op.script);
    result.op.workload = std::move(described.op.workload);
  }
}

}  // namespace

Attempt run_case(WorkerPool& pool, const PlannedCase& planned, const CaseRequest& request) {
  if (operator_of(*planned.definition).empty()) {
    return pool.run(planned, request);
  }
  Attempt attempt = run_past_host_faults(pool, planned, request);
  describe_loss(pool, planned, request, attempt);
  return attempt;
}

}  // namespace conform
