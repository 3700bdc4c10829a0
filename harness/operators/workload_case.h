#pragma once

#include "harness/probe/probe.h"

namespace conform {

/// Runs a recorded program's calls of one operator, each from its own inputs, and ends the probe.
[[noreturn]] void replay_workload(Probe& probe);

}  // namespace conform
