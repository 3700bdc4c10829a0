#pragma once

#include <ATen/core/Generator.h>
#include <nlohmann/json_fwd.hpp>

#include "harness/catalog/operators/entry.h"
#include "harness/operators/program/call.h"

/// Calls as data, in the form of docs/reference/case-files.md. A recorded tensor may also have `data`, the
/// bytes of its whole storage; `storage`, a number that it shares with the tensors that it aliases; and
/// `conj` and `neg`.
namespace conform {

/// In the order of at::MemoryFormat.
inline constexpr std::array kMemoryFormats{"contiguous_format", "preserve_format", "channels_last",
                                           "channels_last_3d"};

/// A case holds all its samples at once.
inline constexpr int64_t kMostCaseElements = int64_t{1} << 27;

/// Whether a recording keeps the bytes of this tensor. It may add `range` or `fill` to the record instead.
using KeepValues = std::function<bool(const at::Tensor& tensor, nlohmann::json& record)>;

/// Nothing for a call that data cannot hold, such as one with a sparse tensor or a storage.
std::optional<nlohmann::json> encode_call(const c10::FunctionSchema& schema,
                                          c10::ArrayRef<const c10::IValue> arguments,
                                          const KeepValues& keep_values);

/// Null for one that has tensors, or that data cannot hold.
nlohmann::json encode_option(const c10::Argument& parameter, const c10::IValue& value);

/// Throws InputError.
c10::IValue decode_argument(const c10::Argument& parameter, const nlohmann::json& value, at::ScalarType dtype,
                            at::Generator& generator);

/// Values that the record leaves open are drawn from `generator`. Throws InputError.
Call decode_call(const c10::OperatorHandle& op, const nlohmann::json& record, at::ScalarType dtype,
                 at::Generator& generator);

}  // namespace conform
