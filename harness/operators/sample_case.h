#pragma once

#include "harness/probe/probe.h"

namespace conform {

/// Runs an operator case, whose parameters kOperatorProbe describes, and ends the probe.
[[noreturn]] void run_operator_case(Probe& probe);

}  // namespace conform
