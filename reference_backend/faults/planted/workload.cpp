// Faults that a model meets in its own calls.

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

}  // namespace openreg::faults
