#pragma once

#include "harness/results/run.h"

namespace conform {

/// Whether this result alone fails the gate. Until the run is judged, it cannot be known that a failed
/// `should` blocks a `must`, and this says no for it.
bool fails_gate(const Run& run, const Result& result);

/// Whether any case passed or failed, apart from those that every run drags along.
bool judged_something(const Run& run);

/// Why the profile of --require fails the gate; empty when it does not. A profile that is unmet only
/// because the run did not finish leaves the gate incomplete instead. A shard leaves it to the merge.
std::string required_profile_failure(const Run& run);

/// Why workloads of --require-workload fail the gate; empty when they do not. It too waits for a merge.
std::string required_workload_failure(const Run& run);

/// Why the baseline's entries fail the gate whatever the results; empty when they do not.
std::string unmatched_baseline_failure(const Run& run);

/// The gate and the profiles, from everything in `run` but its verdict.
Verdict judge(const Run& run);

/// The exit code of a judged run.
int exit_code(const Run& run);

inline constexpr int kExitPassed = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitNotLoaded = 3;
inline constexpr int kExitIncomplete = 4;
/// A signal's number is added to it.
inline constexpr int kExitSignalBase = 128;

}  // namespace conform
