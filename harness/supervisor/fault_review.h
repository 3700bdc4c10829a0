#pragma once

#include <set>
#include <string>

#include "harness/supervisor/result_store.h"

namespace conform {

/// After the first pass: finds which faults are flaky, and sees that each script shows its fault.
/// The calls throw as WorkerPool's do.
class FaultReview {
 public:
  FaultReview(const Plan& plan, const SupervisorOptions& options, Run& run, ResultStore& store,
              WorkerPool& pool, RunObserver& observer)
      : plan_(plan), options_(options), run_(run), store_(store), pool_(pool), observer_(observer) {}

  /// Runs the case again, alone. A contract case may gain a script.
  void rerun(ResultStore::PendingRerun& pending);
  /// Withdraws the scripts of operator cases that say "right", which would send a reader the wrong way.
  void try_scripts();

 private:
  bool is_worth_tracing(const Case& definition, const Result& failure) const;
  /// Whether the case failed in the same way.
  bool trace(const PlannedCase& planned, CaseRequest request, Result& failure);
  bool passes(const Result& failure, const std::string& script);

  const Plan& plan_;
  const SupervisorOptions& options_;
  Run& run_;
  ResultStore& store_;
  WorkerPool& pool_;
  RunObserver& observer_;
  std::set<std::string> traced_requirements_;
};

}  // namespace conform
