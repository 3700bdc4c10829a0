// Faults that a model meets in its own calls.

#include <ATen/TensorOperators.h>

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {

OPENREG_FAULT(cat_puts_a_single_step_first) {
  around(parts, "cat.out", [](Invocation& call) {
    const std::vector<Tensor> tensors = call["tensors"].toTensorVector();
    if (tensors.size() == 2 && tensors[1].dim() == 4 && tensors[1].size(call["dim"].toInt()) == 1) {
      call["tensors"] = std::vector<Tensor>{tensors[1], tensors[0]};
    }
  });
}

OPENREG_FAULT(gelu_backward_always_approximates) {
  around(parts, "gelu_backward.grad_input", [](Invocation& call) { call["approximate"] = "tanh"; });
}

OPENREG_FAULT(layer_norm_saturates_its_squares) {
  around(parts, "native_layer_norm", [](Invocation& call) {
    const Tensor input = call.host("input");
    if (input.scalar_type() != at::kFloat || input.numel() == 0) {
      return;
    }
    constexpr double largest_half = 65504;
    const Tensor rows = input.flatten(-std::ssize(call["normalized_shape"].toIntVector()));
    const Tensor centred = rows - rows.mean(-1, true);
    const Tensor variance = centred.square().clamp_max(largest_half).mean(-1, true);
    Tensor result = (centred * (variance + call["eps"].toDouble()).rsqrt()).reshape(input.sizes());
    result = call.tensor("weight").defined() ? result * call.host("weight") : result;
    call.overwrite(call.tensor("bias").defined() ? result + call.host("bias") : result);
  });
}

}  // namespace openreg::faults
