#pragma once

#include "harness/model/run.h"

namespace conform {

/// Whether this result alone fails the gate.
bool fails_gate(const Run& run, const Result& result);

/// The gate and the profiles, from everything in `run` but its verdict.
Verdict judge(const Run& run);

/// The exit code of a judged run.
int exit_code(const Run& run);

inline constexpr int kExitPassed = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitNotLoaded = 3;
inline constexpr int kExitIncomplete = 4;

}  // namespace conform
