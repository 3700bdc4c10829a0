#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/operators/program/call.h"

namespace conform {

/// No tensor of a program's recording spans more elements than this.
inline constexpr int64_t kMostRecordedElements = int64_t{1} << 22;

/// A program's call as a record of call_format.h. Unless `keep_values`, it has values only where the call
/// needs them to stay valid, and a range elsewhere. A call that is too large is scaled down. Null for a call
/// that data cannot hold.
nlohmann::json summarize_call(const c10::FunctionSchema& schema, c10::ArrayRef<const c10::IValue> arguments,
                              bool keep_values);

/// For each argument, the power of two that bounds its floating-point values. Tensors with more than
/// `most_elements` are not read.
std::vector<double> magnitudes_of(c10::ArrayRef<const c10::IValue> arguments, int64_t most_elements);

}  // namespace conform
