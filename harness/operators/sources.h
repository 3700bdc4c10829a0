#pragma once

#include "harness/operators/call.h"
#include "harness/operators/policy.h"
#include "harness/worker/probe.h"

namespace conform {

struct GivenCall {
  Call call;
  std::string place;  ///< In a case file. Empty for a recorded call.
};

/// The written and the recorded calls of a case, smallest first. Throws HarnessError, with the place of the
/// call.
std::vector<GivenCall> read_calls(Probe& probe, const c10::OperatorHandle& op, const Policy& policy,
                                  at::ScalarType dtype);

}  // namespace conform
