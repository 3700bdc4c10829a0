// Operators backed by C++ autograd functions. Both triple the gradient, so that a dropped node shows.

#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <set>

#include "harness/device/device.h"

namespace conform {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct ReturnsInput : torch::autograd::Function<ReturnsInput> {
  static at::Tensor forward(AutogradContext* /*context*/, const at::Tensor& input) { return input; }

  static variable_list backward(AutogradContext* /*context*/, const variable_list& gradients) {
    return {gradients.front().mul(3)};
  }
};

struct ReturnsView : torch::autograd::Function<ReturnsView> {
  static at::Tensor forward(AutogradContext* /*context*/, const at::Tensor& input) {
    return input.view_symint(input.sym_sizes());
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    return ReturnsInput::backward(context, gradients);
  }
};

at::Tensor returns_input(const at::Tensor& input) { return ReturnsInput::apply(input); }
at::Tensor returns_view(const at::Tensor& input) { return ReturnsView::apply(input); }

}  // namespace

TORCH_LIBRARY_FRAGMENT(conform_extension, library) {
  library.def("returns_input(Tensor input) -> Tensor", returns_input);
  library.def("returns_view(Tensor(a) input) -> Tensor(a)");
  for (const c10::DispatchKey key :
       std::set{c10::DispatchKey::AutogradCPU, device_under_test().autograd_key}) {
    library.impl("returns_view", key, returns_view);
  }
}

}  // namespace conform
