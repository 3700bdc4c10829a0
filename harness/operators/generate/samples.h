#pragma once

#include "harness/operators/program/call.h"
#include "harness/probe/probe.h"

/// The calls of an operator, for probes that make them themselves.
namespace conform {

struct SampleCall {
  Call call;
  std::string layout;  ///< How its tensors were rearranged, as "transposed". Empty when they were not.
};

/// Up to `most` of the calls in the probe's parameters, spread over them, and some in other layouts. Calls
/// that must raise are left out. Throws HarnessError.
std::vector<SampleCall> sample_calls(Probe& probe, size_t most);

/// The call's arguments, with new tensors of the same layout on `device`, which may be the CPU.
Values staged_arguments(const Call& call, c10::Device device);

}  // namespace conform
