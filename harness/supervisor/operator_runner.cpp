#include "harness/supervisor/operator_runner.h"

#include "harness/base/text.h"
#include "harness/catalog/operators/cases.h"
#include "harness/protocol/protocol.h"

namespace conform {
namespace {

// Each of these costs a worker, and a hang costs a deadline too.
constexpr size_t kMostAvoided = 24;
constexpr size_t kMostAvoidedHangs = 4;
constexpr size_t kMostLosses = 4;
constexpr size_t kMostWorkers = 40;
constexpr int kMostCrashesInShrinking = 24;

bool is_lost(const Result& result) { return is_fault(result.outcome) && result.outcome != Outcome::fail; }

void add_remark(Result& result, const std::string& remark) {
  result.message += (result.message.empty() ? "" : "; ") + remark;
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

/// Takes one operator case through as many workers as it needs. Each starts at the first program, and is told
/// which ones cost the workers before it, so the last one's result has all the counts and keys.
class OperatorRunner {
 public:
  OperatorRunner(WorkerPool& pool, const PlannedCase& planned, CaseRequest request)
      : pool_(pool), planned_(planned), request_(std::move(request)) {}

  Attempt run() {
    Attempt attempt = run_past_cpu_faults();
    try {
      while (note_loss(attempt)) {
        attempt = run_past_cpu_faults();
      }
    } catch (const StartFailed&) {
      // Either ends the run at its next step, and must not take a fault with it.
      if (losses_.empty()) {
        throw;
      }
    } catch (const Interrupted&) {
      if (losses_.empty()) {
        throw;
      }
    }
    add_losses(attempt);
    if (request_.search.last >= 0 && attempt.result.outcome != Outcome::timeout) {
      add_remark(attempt.result,
                 "the case stopped after it had cost " + counted(request_.search.lost.size(), "worker"));
    }
    attempt.result.seconds = seconds_since(start_);
    attempt.result.op.poisoned_in.reset();
    attempt.avoided = request_.search.avoid;
    for (const auto& [number, what] : request_.search.lost) {
      if (what.empty()) {
        attempt.avoided.insert(number);
      }
    }
    return attempt;
  }

 private:
  Attempt run_past_cpu_faults() {
    std::set<int64_t>& avoid = request_.search.avoid;
    while (true) {
      Attempt attempt = pool_.run(planned_, request_);
      Result& result = attempt.result;
      if (attempt.lost_in.side != protocol::Side::cpu) {
        if (!avoid.empty() && result.outcome == Outcome::pass) {
          add_remark(result, counted(avoid.size(), "call") +
                                 " left out, in which PyTorch's CPU kernel crashes or hangs");
        }
        return attempt;
      }
      CaseRequest alone = request_;
      alone.search.cpu_only = true;
      alone.search.last = attempt.lost_in.number;
      if (!pool_.is_lost_without_backend(planned_, alone)) {
        return blame_backend(std::move(attempt));
      }
      if (avoid.size() >= (result.outcome == Outcome::timeout ? kMostAvoidedHangs : kMostAvoided)) {
        result.outcome = Outcome::skipped;
        result.skip = SkipKind::environment;
        result.message = "PyTorch's CPU kernel crashes or hangs in more than " +
                         counted(avoid.size(), "call") + ": " + result.message;
        return attempt;
      }
      avoid.insert(attempt.lost_in.number);
    }
  }

  Attempt blame_backend(Attempt lost) {
    // It may have been lost in shrinking a wrong call, which is then the thing to show.
    if (std::exchange(request_.search.shrink, false)) {
      if (Attempt unshrunk = pool_.run(planned_, request_);
          is_fault(unshrunk.result.outcome) && unshrunk.lost_in.side != protocol::Side::cpu) {
        return unshrunk;
      }
    }
    add_remark(lost.result, "that does not happen with no backend loaded");
    lost.result.evidence.hint =
        "the CPU was computing the expected result: look at the device's earlier work, and at the backend's "
        "threads";
    return lost;
  }

  /// Says whether the case goes on in a new worker.
  bool note_loss(const Attempt& attempt) {
    protocol::OperatorSearch& search = request_.search;
    const Result& result = attempt.result;
    const bool is_on_device = attempt.lost_in.side == protocol::Side::device;
    if (!is_on_device && !result.op.poisoned_in) {
      return false;
    }
    pool_.discard_shared_worker();
    const int64_t number = is_on_device ? attempt.lost_in.number : *result.op.poisoned_in;
    const std::string what = is_on_device               ? name_of(result.outcome)
                             : is_fault(result.outcome) ? name_of(Check::exception)
                                                        : "";
    if (search.last >= 0 || !search.lost.emplace(number, what).second) {
      return false;
    }
    if (is_fault(result.outcome)) {
      Attempt& loss = losses_.emplace(number, attempt).first->second;
      if (!attempt.lost_in.program.empty() && (search.shrink || losses_.size() == 1)) {
        shrink_loss(pool_, planned_, request_, attempt.lost_in.program, loss.result);
      }
    }
    const bool loses_every_call = number == 1 && losses_.size() == 2;
    if (losses_.size() == kMostLosses || search.lost.size() == kMostWorkers || loses_every_call ||
        result.outcome == Outcome::timeout) {
      search.last = number;
    }
    return true;
  }

  /// The findings of lost workers have only their keys so far.
  void add_losses(Attempt& attempt) {
    if (losses_.empty()) {
      return;
    }
    Result last = std::move(attempt.result);
    const auto loss_of = [&](const CaseFinding& finding) {
      const auto found = finding.lost_in ? losses_.find(*finding.lost_in) : losses_.end();
      return found == losses_.end() ? nullptr : &found->second;
    };
    if (std::ranges::none_of(last.findings, loss_of)) {
      attempt = losses_.begin()->second;
      attempt.result.findings.clear();
      return;
    }
    const Attempt* first = loss_of(last.findings.front());
    for (CaseFinding& finding : last.findings) {
      if (const Attempt* loss = loss_of(finding)) {
        // All that it says so far is whether CUDA has it too.
        finding.message.insert(0, loss->result.message);
        finding.script = loss == first ? "" : loss->result.op.script;
      }
      finding.lost_in.reset();
    }
    if (first == nullptr) {
      attempt.result = std::move(last);
      return;
    }
    attempt = *first;
    Result& result = attempt.result;
    result.message = last.findings.front().message;
    result.cuda_fails_too = last.cuda_fails_too;
    result.findings = std::move(last.findings);
    take_counts(std::move(last), result);
  }

  static void take_counts(Result last, Result& result) {
    OperatorFacts& facts = result.op;
    result.checks = last.checks;
    facts.calls = last.op.calls;
    facts.checked = std::move(last.op.checked);
    facts.refused = std::move(last.op.refused);
    facts.route = last.op.route;
    facts.reached = std::move(last.op.reached);
    for (size_t index = 0; index < std::min(facts.workload.size(), last.op.workload.size()); ++index) {
      facts.workload[index].take_counts(last.op.workload[index]);
    }
  }

  WorkerPool& pool_;
  const PlannedCase& planned_;
  CaseRequest request_;
  Clock::time_point start_ = Clock::now();
  std::map<int64_t, Attempt> losses_;  ///< By the number of the program.
};

}  // namespace

Attempt run_case(WorkerPool& pool, const PlannedCase& planned, const CaseRequest& request) {
  if (!operator_of(*planned.definition).empty()) {
    return OperatorRunner(pool, planned, request).run();
  }
  Attempt attempt = pool.run(planned, request);
  Result& result = attempt.result;
  if (is_about_pytorch(result) && is_lost(result) && planned.definition->worker != WorkerKind::unloaded &&
      !pool.is_lost_without_backend(planned, request)) {
    result.backend_at_fault = true;
    result.message += "; that does not happen with no backend loaded";
  }
  return attempt;
}

}  // namespace conform
