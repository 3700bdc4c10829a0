#include "reference_backend/integration/stubs.h"

#include "reference_backend/integration/compat.h"
// After compat.h, which settles the layout of a stub.
#include <ATen/TensorIterator.h>
#include <ATen/native/UnaryOps.h>
#include <ATen/native/quantized/AffineQuantizer.h>
#include <ATen/ops/abs_cpu_dispatch.h>

#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"

namespace openreg::reference {

void abs_kernel(at::TensorIteratorBase& iterator) {
  const at::Tensor& input = iterator.input();
  const at::Tensor& output = iterator.output();
  if (!is_ordinary(input.scalar_type())) {
    const DeviceSide device_side;
    at::Tensor trial = stand_in(output);
    at::cpu::abs_out(trial, stand_in(input));
  }
  if (output.numel() > 0) {
    launch(current_stream(output.device()),
           [to = writable_alias(output), from = readable_alias(input)]() mutable {
             at::cpu::abs_out(to, from);
           });
  }
}

// REGISTER_PRIVATEUSE1_DISPATCH makes the same calls from a static initialiser.
void register_stubs(const Stubs& stubs) {
  at::native::abs_stub.set_privateuse1_dispatch_ptr(stubs.abs);
  at::native::quantize_tensor_per_tensor_affine_stub.set_privateuse1_dispatch_ptr(stubs.quantize);
  at::native::dequantize_tensor_per_tensor_affine_stub.set_privateuse1_dispatch_ptr(stubs.dequantize);
}

}  // namespace openreg::reference
