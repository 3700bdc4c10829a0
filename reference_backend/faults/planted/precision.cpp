#include <ATen/Context.h>

#include "reference_backend/faults/rounding.h"

namespace openreg::faults {

OPENREG_FAULT(convolution_always_uses_tf32) {
  round_convolutions(parts, 10, [] { return true; });
}

OPENREG_FAULT(products_always_use_tf32) {
  round_products(parts, 10, [] { return true; });
}

OPENREG_FAULT(products_always_use_bfloat16) {
  round_products(parts, 7, [] { return true; });
}

OPENREG_FAULT(mul_flushes_subnormals) {
  around(parts, "mul.out", [](Invocation& call) {
    if (const Tensor result = call.host_result(); result.scalar_type() == at::kFloat) {
      call.overwrite(
          result.masked_fill(result.abs().lt(std::numeric_limits<float>::min()), 0).copysign(result));
    }
  });
}

OPENREG_FAULT(tf32_switch_is_read_once) {
  round_convolutions(parts, 10, [] {
    static const bool is_allowed = at::globalContext().allowTF32CuDNN();
    return is_allowed;
  });
}

}  // namespace openreg::faults
