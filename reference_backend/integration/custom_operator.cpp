#include "reference_backend/integration/custom_operator.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/mul_cpu_dispatch.h>
#include <torch/csrc/autograd/custom_function.h>

#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"

namespace openreg::reference {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct ScaledSquare : torch::autograd::Function<ScaledSquare> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& self, double scale) {
    static const auto op = c10::Dispatcher::singleton()
                               .findSchemaOrThrow("openreg::scaled_square", "")
                               .typed<at::Tensor(const at::Tensor&, double)>();
    context->save_for_backward({self});
    context->saved_data["scale"] = scale;
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    return op.call(self, scale);
  }

  // Written with differentiable operators, so higher derivatives work too.
  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const at::Tensor self = context->get_saved_variables().front();
    const double scale = context->saved_data["scale"].toDouble();
    return {gradients.front().mul(self).mul(2 * scale), at::Tensor()};
  }
};

}  // namespace

at::Tensor scaled_square_meta(const at::Tensor& self, double /*scale*/) {
  TORCH_CHECK(self.is_floating_point() && is_ordinary(self.scalar_type()),
              "openreg::scaled_square takes float16, bfloat16, float32 or float64, not ", self.scalar_type());
  return at::empty_like(self);
}

at::Tensor scaled_square(const at::Tensor& self, double scale) {
  at::Tensor result = scaled_square_meta(self, scale);
  if (result.numel() > 0) {
    launch(current_stream(self.device()),
           [from = readable_alias(self), to = writable_alias(result), scale]() mutable {
             at::cpu::mul_out(to, from, from).mul_(scale);
           });
  }
  return result;
}

at::Tensor scaled_square_autograd(const at::Tensor& self, double scale) {
  return ScaledSquare::apply(self, scale);
}

}  // namespace openreg::reference
