#pragma once

#include "harness/catalog/operators/parameters.h"
#include "harness/operators/program/call.h"

/// The calls of an operator, for probes that make them themselves.
namespace conform {

struct SampleCall {
  Call call;
  std::string layout;  ///< How its tensors were rearranged, as "transposed". Empty when they were not.
};

/// Up to `most` of the calls of a case, spread over them, and some in other layouts. Calls
/// that must raise are left out. Throws HarnessError.
std::vector<SampleCall> sample_calls(const OperatorParameters& parameters, uint64_t seed, size_t most);

/// The call's arguments, with new tensors of the same layout on `device`, which may be the CPU.
Values staged_arguments(const Call& call, c10::Device device);

}  // namespace conform
