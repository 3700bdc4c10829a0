#pragma once

#include "harness/gate/baseline.h"

namespace conform {

/// The baseline under which the run passes the gate. What the run did not judge stays as it is in `old`, and
/// each case that still fails keeps its note. The patterns that the run found unmatched go.
Baseline update_baseline(const Baseline& old, const Run& run);

}  // namespace conform
