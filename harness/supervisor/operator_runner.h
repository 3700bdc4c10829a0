#pragma once

#include "harness/supervisor/case_runner.h"

namespace conform {

/// Runs any case. For an operator case, it pins a lost worker on a call, and goes past the calls in which the
/// CPU's own kernel is lost. Throws as CaseRunner does.
Attempt run_case(CaseRunner& runner, const PlannedCase& planned, const Briefing& briefing);

}  // namespace conform
