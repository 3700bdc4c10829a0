// The gradient of RMS norm. PyTorch builds the forward pass from other operators, and has no such form of
// this.

#include <ATen/TensorOperators.h>

#include "reference_backend/integration/network/call.h"
#include "reference_backend/integration/network/kernels.h"

namespace openreg::reference {
namespace {

void rms_norm_backward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const at::Tensor input = call.tensor("input");
  const std::vector<int64_t> shape = call["normalized_shape"].toIntVector();
  call.check_floating({"input", "rstd"});
  call.check(input.dim() >= std::ssize(shape) && input.sizes().slice(input.dim() - shape.size()) == shape,
             "an input of sizes ", input.sizes(), " does not end with ", at::IntArrayRef(shape));
  call.check_sizes("grad_out", input.sizes());
  call.check_sizes("weight", shape);
  const int64_t rows = c10::multiply_integers(input.sizes().slice(0, input.dim() - shape.size()));
  const int64_t width = c10::multiply_integers(shape);
  call.check(call.tensor("rstd").numel() == rows, "expected a value of 'rstd' for each row");

  const auto wanted = call["output_mask"].to<std::array<bool, 2>>();
  const Tensors outputs = {wanted[0] ? call.empty(input.sizes(), input.scalar_type()) : at::Tensor(),
                           wanted[1] ? call.empty(shape, input.scalar_type()) : at::Tensor()};
  call.launch({"grad_out", "input", "rstd", "weight"}, outputs, [=](const Tensors& in) -> Tensors {
    const at::Tensor upstream = in[0].reshape({rows, width});
    const at::Tensor scale = in[2].reshape({rows, 1});
    const at::Tensor unit = in[1].reshape({rows, width}) * scale;
    const at::Tensor of_unit = in[3].defined() ? upstream * in[3].flatten() : upstream;
    const at::Tensor of_input = (of_unit - (unit * (of_unit * unit).mean(1, /*keepdim=*/true))) * scale;
    return {of_input.reshape(in[1].sizes()), (upstream * unit).sum(0).reshape(shape)};
  });
  call.give_tensors(outputs);
}

}  // namespace

void add_rms_norm_kernels(Parts& parts) {
  parts.boxed_kernels["_fused_rms_norm_backward"] = rms_norm_backward;
}

}  // namespace openreg::reference
