#pragma once

#include "harness/worker/probe.h"

namespace conform {

/// Runs an operator case, whose parameters protocol::kOperatorProbe describes, and ends the probe.
[[noreturn]] void sweep_operator(Probe& probe);

}  // namespace conform
