#include "harness/supervisor/operator_runner.h"

#include "harness/base/text.h"
#include "harness/catalog/operators/cases.h"
#include "harness/protocol/protocol.h"

namespace conform {
namespace {

constexpr size_t kMostAvoided = 4;
// Each costs a worker.
constexpr int kMostCrashesInShrinking = 24;

Attempt run_past_cpu_faults(WorkerPool& pool, const PlannedCase& planned, CaseRequest request) {
  double seconds = 0;
  const auto run_once = [&](const CaseRequest& told) {
    Attempt attempt = pool.run(planned, told);
    attempt.result.seconds = seconds += attempt.result.seconds;
    attempt.avoided = told.search.avoid;
    return attempt;
  };
  for (size_t left_out = 0;; ++left_out) {
    Attempt attempt = run_once(request);
    if (request.search.shrink && attempt.lost_in.side == protocol::Side::cpu) {
      // It may have been lost in shrinking a wrong call, and to leave that call out would hide the failure.
      CaseRequest unshrunk = request;
      unshrunk.search.shrink = false;
      attempt = run_once(unshrunk);
    }
    Result& result = attempt.result;
    if (attempt.lost_in.side != protocol::Side::cpu) {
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
    request.search.avoid.insert(attempt.lost_in.number);
  }
}

/// A new worker is given the program, and tries smaller ones. Whenever it dies in the same way, the program
/// that it was running takes the place of the other. The worker that survives writes the script.
void shrink_loss(WorkerPool& pool, const PlannedCase& planned, CaseRequest request,
                 const std::string& program, Result& result) {
  request.program = program;
  request.search.has_program = true;
  // Each smaller hang would cost a deadline.
  request.search.shrink = request.search.shrink && result.outcome == Outcome::crash;
  for (int crashes = 1;; ++crashes) {
    Attempt attempt = pool.run(planned, request);
    Result& found = attempt.result;
    result.seconds += found.seconds;
    if (found.outcome == Outcome::fail) {
      result.evidence.step = std::move(found.evidence.step);
      result.op.variant = std::move(found.op.variant);
      result.op.script = std::move(found.op.script);
      result.op.workload = std::move(found.op.workload);
    }
    if (found.outcome == Outcome::fail || !request.search.shrink) {
      break;
    }
    const bool is_alike = found.outcome == Outcome::crash &&
                          found.evidence.signal == result.evidence.signal && !attempt.lost_in.program.empty();
    if (is_alike) {
      request.program = std::move(attempt.lost_in.program);
      result.evidence = std::move(found.evidence);
    }
    request.search.shrink = is_alike && crashes < kMostCrashesInShrinking;
  }
  // The smaller programs may have harmed it without killing it.
  pool.discard_shared_worker();
}

}  // namespace

Attempt run_case(WorkerPool& pool, const PlannedCase& planned, const CaseRequest& request) {
  if (operator_of(*planned.definition).empty()) {
    return pool.run(planned, request);
  }
  Attempt attempt = run_past_cpu_faults(pool, planned, request);
  try {
    if (!attempt.lost_in.program.empty()) {
      shrink_loss(pool, planned, request, attempt.lost_in.program, attempt.result);
    }
  } catch (const StartFailed&) {
    // Either ends the run at its next step, and must not take this result with it.
    return attempt;
  } catch (const Interrupted&) {
    return attempt;
  }
  return attempt;
}

}  // namespace conform
