#pragma once

#include "harness/operators/program/call.h"
#include "harness/operators/program/policy.h"
#include "harness/probe/probe.h"

namespace conform {

struct GivenCall {
  Call call;
  std::string place;  ///< In a case file. Empty for a recorded call.
};

/// The records that a case's "recorded" points at. Throws HarnessError.
nlohmann::json read_recorded(const nlohmann::json& recorded);

/// Throws InputError.
Call decode_given(Probe& probe, const c10::OperatorHandle& op, const Policy& policy,
                  const nlohmann::json& record, at::ScalarType dtype);

/// The written and the recorded calls of a case, smallest first. Throws HarnessError, with the place of the
/// call.
std::vector<GivenCall> read_calls(Probe& probe, const c10::OperatorHandle& op, const Policy& policy,
                                  at::ScalarType dtype);

}  // namespace conform
