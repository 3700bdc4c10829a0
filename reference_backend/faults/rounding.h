// Arithmetic at less than float32's precision, as matrix units have.
#pragma once

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {

/// While `applies`, the operator's float32 arguments of these names keep only so many fraction bits.
inline void round_operands(Parts& parts, const char* name, std::vector<const char*> operands, int bits,
                           bool (*applies)()) {
  around(parts, name, [=, operands = std::move(operands)](Invocation& call) {
    const int32_t step = 1 << (23 - bits);
    for (const char* operand : operands) {
      if (const Tensor given = call.tensor(operand); given.scalar_type() == at::kFloat && applies()) {
        const Tensor host = call.host(operand).resolve_neg();
        const Tensor rounded = host.view(at::kInt).add(step / 2).bitwise_and(-step).view(at::kFloat);
        call[operand] = rounded.where(host.isfinite(), host).to(given.device());
      }
    }
  });
}

inline void round_convolutions(Parts& parts, int bits, bool (*applies)()) {
  round_operands(parts, "convolution_overrideable", {"input", "weight"}, bits, applies);
  round_operands(parts, "convolution_backward_overrideable", {"grad_output", "input", "weight"}, bits,
                 applies);
}

inline void round_products(Parts& parts, int bits, bool (*applies)()) {
  round_operands(parts, "mm.out", {"self", "mat2"}, bits, applies);
  round_operands(parts, "bmm.out", {"self", "mat2"}, bits, applies);
  round_operands(parts, "addmm.out", {"mat1", "mat2"}, bits, applies);
  round_operands(parts, "baddbmm.out", {"batch1", "batch2"}, bits, applies);
}

}  // namespace openreg::faults
