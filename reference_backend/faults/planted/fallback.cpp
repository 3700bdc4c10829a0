#include "reference_backend/integration/fallback.h"

#include <algorithm>

#include "reference_backend/faults/fault.h"

namespace openreg::faults {
namespace {

using torch::jit::Stack;

c10::ArrayRef<c10::IValue> arguments(const c10::OperatorHandle& op, const Stack& stack) {
  return torch::jit::last(stack, op.schema().arguments().size());
}

}  // namespace

OPENREG_FAULT(fallback_ignores_device_argument) {
  parts.fallback = [](const c10::OperatorHandle& op, Stack* stack) {
    const bool has_tensors = std::ranges::any_of(arguments(op, *stack), [](const c10::IValue& value) {
      return value.isTensor() || value.isTensorList();
    });
    fall_back_to_cpu(op, stack);
    if (!has_tensors) {
      stack->back() = stack->back().toTensor().cpu();
    }
  };
}

OPENREG_FAULT(fallback_reverses_lists) {
  parts.fallback = [](const c10::OperatorHandle& op, Stack* stack) {
    for (auto value = stack->end() - std::ssize(op.schema().arguments()); value != stack->end(); ++value) {
      if (value->isTensorList()) {
        std::vector<at::Tensor> tensors = value->toTensorVector();
        std::ranges::reverse(tensors);
        *value = tensors;
      }
    }
    fall_back_to_cpu(op, stack);
  };
}

OPENREG_FAULT(fallback_leaves_optional_lists_on_the_device) {
  parts.fallback = [](const c10::OperatorHandle& op, Stack* stack) {
    for (const c10::IValue& value : arguments(op, *stack)) {
      TORCH_CHECK(!value.isOptionalTensorList(),
                  "indices should be on the same device as the indexed tensor (cpu)");
    }
    fall_back_to_cpu(op, stack);
  };
}

OPENREG_FAULT(fallback_drops_mutations_in_lists) {
  parts.fallback = [](const c10::OperatorHandle& op, Stack* stack) {
    for (auto value = stack->end() - std::ssize(op.schema().arguments()); value != stack->end(); ++value) {
      if (value->isTensorList() && op.schema().returns().empty()) {
        std::vector<at::Tensor> copies = value->toTensorVector();
        for (at::Tensor& tensor : copies) {
          tensor = tensor.defined() ? tensor.clone() : tensor;
        }
        *value = copies;
      }
    }
    fall_back_to_cpu(op, stack);
  };
}

OPENREG_FAULT(fallback_copies_undefined_tensors) {
  parts.fallback = [](const c10::OperatorHandle& op, Stack* stack) {
    for (const c10::IValue& value : arguments(op, *stack)) {
      if (value.isTensorList()) {
        std::ranges::for_each(value.toTensorVector(), [](const at::Tensor& tensor) { (void)tensor.cpu(); });
      }
    }
    fall_back_to_cpu(op, stack);
  };
}

OPENREG_FAULT(copy_from_and_resize_is_missing) { parts.kernels.copy_from_and_resize = nullptr; }

}  // namespace openreg::faults
