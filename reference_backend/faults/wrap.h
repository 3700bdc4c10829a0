// What several faults share.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/copy.h"
#include "reference_backend/integration/fallback.h"

namespace openreg::faults {

using at::Tensor;
using torch::jit::Stack;

inline bool is_within(const Tensor& source, const Tensor& destination) {
  return !source.is_cpu() && !destination.is_cpu();
}

inline Tensor at_offset_zero(const Tensor& tensor) {
  return tensor.as_strided(tensor.sizes(), tensor.strides(), 0);
}

/// The same first element, with the others taken to follow it directly.
inline Tensor as_packed(const Tensor& tensor) {
  const auto room = static_cast<int64_t>(tensor.storage().nbytes() / tensor.element_size());
  if (tensor.storage_offset() + tensor.numel() > room) {
    return tensor;
  }
  return tensor.as_strided({tensor.numel()}, {1}).view(tensor.sizes());
}

/// An argument of a boxed call, by its name in the schema.
inline c10::IValue& argument(const c10::OperatorHandle& op, Stack* stack, const char* name) {
  return torch::jit::peek(*stack, op.schema().argumentIndexWithName(name).value(),
                          op.schema().arguments().size());
}

using EditArguments = std::function<void(const c10::OperatorHandle&, Stack*)>;

/// Lets `edit` change the arguments of an operator, before its own kernel or the fallback gets them.
inline void before(Parts& parts, const std::string& name, const EditArguments& edit) {
  const BoxedKernel kernel =
      parts.boxed_kernels.contains(name) ? parts.boxed_kernels[name] : fall_back_to_cpu;
  parts.boxed_kernels[name] = [=](const c10::OperatorHandle& op, Stack* stack) {
    edit(op, stack);
    kernel(op, stack);
  };
}

}  // namespace openreg::faults

/// The head of a replacement for _copy_from.
#define OPENREG_COPY \
  [](const at::Tensor& source, const at::Tensor& destination, bool non_blocking)->at::Tensor
