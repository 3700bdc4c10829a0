#pragma once

#include <ATen/record_function.h>

#include <optional>
#include <string>

#include "harness/operators/program/call.h"

namespace conform {

/// What an overload is to the device under test.
struct KernelFacts {
  KernelFacts() = default;
  explicit KernelFacts(const c10::OperatorHandle& op);

  /// Whether only the backend's catch-all fallback can run it.
  bool needs_fallback() const;

  std::string name;
  std::string family;  ///< "aten::add" for add, add_ and their overloads.
  bool needs_kernel = false;
  bool has_kernel = false;
  bool moves = false;     ///< Copies or reads a tensor, and may wait for the device.
  bool computes = false;  ///< Is neither that, nor a factory or a view.
  std::optional<int> dtype_argument;
};

/// As they were at the overload's first call. They are empty for an event that is no operator's call.
const KernelFacts& facts_of(const at::RecordFunction& call);

/// Whether the call copies a tensor to the CPU.
bool is_download(const KernelFacts& op, c10::ArrayRef<const c10::IValue> inputs);

struct Sides {
  bool on_device = false;
  bool on_host = false;
};

/// Where a call's tensors are, or are to be made.
Sides sides_of(c10::ArrayRef<const c10::IValue> inputs);

}  // namespace conform
