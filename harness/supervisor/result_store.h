#pragma once

#include <optional>
#include <unordered_map>

#include "harness/gate/ratchet.h"
#include "harness/supervisor/operator_limits.h"
#include "harness/supervisor/supervisor.h"
#include "harness/supervisor/worker_pool.h"

namespace conform {

/// The results of a run as they come, by their index in the plan. Each goes past the baseline, into the
/// journal and to the observer. It starts no process.
class ResultStore {
 public:
  /// A fault that waits for its second run.
  struct PendingRerun {
    size_t index = 0;
    std::vector<std::string> ran_after;
    std::set<int64_t> avoided;
  };

  /// Gives the run a `not_run` result for each case.
  ResultStore(const Catalog& catalog, const Plan& plan, const SupervisorOptions& options, Run& run,
              RunObserver& observer);

  /// Starts the journal, or takes over the results that it has and goes on in it.
  void open(bool resumes);

  std::optional<size_t> index_of(std::string_view id) const;
  bool is_done(size_t index) const { return done_[index]; }
  bool is_operator_case(size_t index) const { return !run_.results[index].op.name.empty(); }
  /// Whether all that the case needs or uses is done.
  bool is_ready(size_t index) const;

  bool is_budget_spent() const;

  /// Finishes a case that must not run, and says whether it was one.
  bool finish_without_running(size_t index);
  CaseRequest request(size_t index) const;
  void finish(size_t index, Attempt attempt);
  /// Journals a result that has changed, or one that is known before its turn.
  void record(const Result& result);

  /// A failure's first group could not know of those after it.
  void regroup();

  /// The case at which --fail-fast stopped the run. Empty until then.
  const std::string& stopper() const { return stopper_; }
  std::vector<PendingRerun>& pending_reruns() { return pending_reruns_; }
  OperatorLimits& operators() { return operators_; }

 private:
  const Result& result_of(const std::string& id) const { return run_.results[positions_.at(id)]; }
  void place(size_t index, Result result);
  /// Draws the consequences of the result that is in place.
  void enter(size_t index, std::vector<std::string> ran_after, std::set<int64_t> avoided);

  const Catalog& catalog_;
  const Plan& plan_;
  const SupervisorOptions& options_;
  Run& run_;
  RunObserver& observer_;

  std::unordered_map<std::string_view, size_t> positions_;
  std::vector<bool> done_;
  CallSettings settings_;
  std::optional<Journal> journal_;
  OperatorLimits operators_;
  std::vector<PendingRerun> pending_reruns_;
  std::string stopper_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace conform
