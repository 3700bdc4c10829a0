#pragma once

#include <string>

#include "harness/catalog/plan.h"
#include "harness/results/run.h"
#include "harness/supervisor/journal.h"
#include "harness/supervisor/options.h"

namespace conform {

/// Hears of a run as it goes. The calls must be quick, and must not throw.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  virtual void backend_loaded(const Run& run) = 0;
  /// What the run is now waiting for, such as a case's id.
  virtual void activity(const std::string& what) = 0;
  /// How far a task has come that is not counted in cases.
  virtual void progress(size_t done, size_t total) = 0;
  /// Once for each case that is settled, in whatever way.
  virtual void case_finished(const Run& run, const Result& result) = 0;
  /// Something that the user should know and that is no case's result.
  virtual void notice(const std::string& text) = 0;
  /// At least a few times a second.
  virtual void heartbeat() = 0;
};

/// Runs the plan in workers. `run` comes with its identity, selection, policy and requirements; this fills in
/// the host, the backend, the ending and a result for every planned case, however the run ends. No process
/// is left when it returns. The cases that `earlier` has results of do not run again.
/// Throws InputError when a worker finds the options wrong for this backend, or `earlier` had another
/// backend.
void supervise(const Catalog& catalog, const Plan& plan, const SupervisorOptions& options, Run& run,
               RunObserver& observer, const EarlierTry& earlier = {});

}  // namespace conform
