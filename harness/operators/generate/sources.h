#pragma once

#include "harness/catalog/operators/parameters.h"
#include "harness/operators/program/call.h"
#include "harness/operators/program/policy.h"
#include "harness/operators/program/program.h"

namespace conform {

/// A program with no transforms, and the call that it makes.
struct Sample {
  Program program;
  Call call;
  std::string place;  ///< In a case file. Empty for a recorded call.
};

/// Throws HarnessError.
nlohmann::json read_recorded(const RecordedCalls& recorded);

/// Both throw InputError.
Sample sample_of(const c10::OperatorHandle& op, const Policy& policy, const nlohmann::json& record,
                 at::ScalarType dtype, uint64_t seed);
Sample sample_of(const c10::OperatorHandle& op, const Policy& policy, const Program& program);

/// The written and the recorded calls of a case, smallest first. Throws HarnessError, with the place of the
/// call.
std::vector<Sample> read_samples(const c10::OperatorHandle& op, const Policy& policy,
                                 const OperatorParameters& parameters, uint64_t seed);

/// That of a case's tensors which state none.
at::ScalarType dtype_of(const OperatorParameters& parameters);

}  // namespace conform
