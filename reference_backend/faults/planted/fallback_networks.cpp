#include <ATen/native/CPUFallback.h>

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {
namespace {

using Op = const c10::OperatorHandle&;

constexpr const char* attention = "_scaled_dot_product_fused_attention_overrideable";

/// Leaves zeros in one of a kernel's results.
void zero_result(Parts& parts, const std::string& name, size_t index) {
  parts.boxed_kernels[name] = [=, kernel = parts.boxed_kernels.at(name)](Op op, Stack* stack) {
    kernel(op, stack);
    const c10::IValue& result = torch::jit::peek(*stack, index, op.schema().returns().size());
    if (result.isTensor() && result.toTensor().defined()) {
      result.toTensor().zero_();
    }
  };
}

}  // namespace

OPENREG_FAULT(running_statistics_are_not_written_back) {
  parts.boxed_kernels["native_batch_norm"] = [](Op op, Stack* stack) { at::native::cpu_fallback(op, stack); };
}

OPENREG_FAULT(running_statistics_are_taken_as_packed) {
  before(parts, "native_batch_norm", [](Op op, Stack* stack) {
    for (const char* name : {"running_mean", "running_var"}) {
      if (c10::IValue& value = argument(op, stack, name); value.isTensor() && value.toTensor().defined()) {
        value = as_packed(value.toTensor());
      }
    }
  });
}

OPENREG_FAULT(convolution_ignores_bias) { fix_argument(parts, "convolution_overrideable", "bias", {}); }

OPENREG_FAULT(convolution_backward_leaves_out_the_bias) {
  zero_result(parts, "convolution_backward_overrideable", 2);
}

OPENREG_FAULT(attention_is_a_placeholder) { zero_result(parts, attention, 0); }

OPENREG_FAULT(attention_ignores_scale) { fix_argument(parts, attention, "scale", {}); }

OPENREG_FAULT(attention_backward_is_never_causal) {
  fix_argument(parts, std::string(attention) + "_backward", "is_causal", false);
}

OPENREG_FAULT(gru_cell_swaps_its_biases) {
  before(parts, "_thnn_fused_gru_cell", [](Op op, Stack* stack) {
    std::swap(argument(op, stack, "input_bias"), argument(op, stack, "hidden_bias"));
  });
}

OPENREG_FAULT(lstm_backward_forgets_the_cell_state) {
  zero_result(parts, "_thnn_fused_lstm_cell_backward_impl", 1);
}

OPENREG_FAULT(batch_norm_elemt_ignores_bias) { fix_argument(parts, "batch_norm_elemt", "bias", {}); }

}  // namespace openreg::faults
