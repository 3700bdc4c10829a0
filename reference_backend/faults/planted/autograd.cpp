#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/linear_native.h>
#include <ATen/ops/to_native.h>
#include <ATen/ops/view_native.h>
#include <c10/util/thread_name.h>
#include <torch/library.h>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/arithmetic.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/hooks.h"
#include "reference_backend/runtime/device.h"

namespace openreg::faults {
namespace {

using Op = const c10::OperatorHandle&;

bool is_autograd_thread() { return c10::getThreadName().starts_with("pt_autograd"); }

/// Never destroyed, so that its kernels stay registered.
torch::Library& autograd_library(const char* operator_namespace) {
  return *new torch::Library(torch::Library::IMPL, operator_namespace, c10::DispatchKey::AutogradPrivateUse1,
                             __FILE__, __LINE__);
}

void skip_autograd(Op op, Stack* stack) {
  const at::AutoDispatchBelowADInplaceOrView below;
  op.callBoxed(stack);
}

void refuse(Op op, Stack* /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, "Could not run '", op.operator_name(), "' under autograd");
}

}  // namespace

OPENREG_FAULT(primary_context_query_raises) {
  struct Faulty : Hooks {
    bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override {
      TORCH_CHECK(false, "invalid context");
    }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(kernels_need_a_context_that_autograd_threads_lack) {
  parts.kernels.mul_out = [](const Tensor& self, const Tensor& other, Tensor& out) -> Tensor& {
    TORCH_CHECK(!is_autograd_thread(), "no context is bound to this thread");
    return mul_out(self, other, out);
  };
}

OPENREG_FAULT(devices_are_counted_only_once_open) {
  struct Faulty : Guard {
    c10::DeviceIndex deviceCount() const noexcept override {
      return runtime::is_initialized() ? Guard::deviceCount() : c10::DeviceIndex{0};
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(autograd_threads_stay_on_device_0) {
  struct Faulty : Guard {
    c10::Device getDevice() const override {
      return is_autograd_thread() ? device_at(0) : Guard::getDevice();
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(autograd_threads_stay_on_the_default_stream) {
  struct Faulty : Guard {
    c10::Stream exchangeStream(c10::Stream stream) const override {
      return is_autograd_thread() ? getStream(stream.device()) : Guard::exchangeStream(stream);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(downloads_on_autograd_threads_are_lost) {
  parts.kernels.copy_from = OPENREG_COPY {
    return is_autograd_thread() && destination.is_cpu() ? destination.zero_()
                                                        : copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(error_on_an_autograd_thread_aborts) {
  parts.kernels.view = [](const Tensor& self, at::IntArrayRef sizes) {
    try {
      return at::native::view(self, sizes);
    } catch (const c10::Error&) {
      if (is_autograd_thread()) {
        std::abort();
      }
      throw;
    }
  };
}

OPENREG_FAULT(backward_kernel_takes_gradient_as_packed) {
  before(parts, "tanh_backward.grad_input", [](Op op, Stack* stack) {
    c10::IValue& gradient = argument(op, stack, "grad_output");
    gradient = as_packed(gradient.toTensor());
  });
}

OPENREG_FAULT(backward_kernel_overwrites_its_gradient) {
  parts.boxed_kernels["sigmoid_backward.grad_input"] = [](Op op, Stack* stack) {
    const Tensor gradient = argument(op, stack, "grad_output").toTensor();
    fall_back_to_cpu(op, stack);
    copy_from(stack->back().toTensor(), gradient, false);
  };
}

OPENREG_FAULT(slice_backward_ignores_the_start) {
  before(parts, "slice_backward", [](Op op, Stack* stack) {
    c10::IValue& start = argument(op, stack, "start");
    c10::IValue& end = argument(op, stack, "end");
    end = end.toInt() - start.toInt();
    start = 0;
  });
}

OPENREG_FAULT(linear_is_overridden_without_a_derivative) {
  parts.boxed_kernels["linear"] = [](Op /*op*/, Stack* stack) {
    const at::AutoDispatchBelowADInplaceOrView below;
    const auto bias = torch::jit::pop(stack).toOptional<Tensor>();
    const Tensor weight = torch::jit::pop(stack).toTensor();
    stack->back() = at::native::linear(stack->back().toTensor(), weight, bias);
  };
}

OPENREG_FAULT(cast_is_overridden_without_a_derivative) {
  parts.boxed_kernels["to.dtype"] = [](Op op, Stack* stack) {
    const at::AutoDispatchBelowADInplaceOrView below;
    const Tensor cast =
        at::native::to(argument(op, stack, "self").toTensor(), argument(op, stack, "dtype").toScalarType(),
                       /*non_blocking=*/false, argument(op, stack, "copy").toBool());
    torch::jit::drop(stack, op.schema().arguments().size());
    stack->emplace_back(cast);
  };
}

OPENREG_FAULT(backward_kernel_bypasses_autograd) {
  autograd_library("aten").impl("tanh_backward", torch::CppFunction::makeFromBoxedFunction<skip_autograd>());
}

OPENREG_FAULT(in_place_kernel_bypasses_the_version_counter) {
  autograd_library("aten").impl("clamp_min_.Tensor",
                                torch::CppFunction::makeFromBoxedFunction<skip_autograd>());
}

OPENREG_FAULT(autograd_fallback_refuses_custom_operators) {
  autograd_library("_").fallback(torch::CppFunction::makeFromBoxedFunction<refuse>());
}

OPENREG_FAULT(fallback_marks_inputs_as_written) {
  before(parts, "cumsum.out", [](Op op, Stack* stack) {
    if (const Tensor input = argument(op, stack, "self").toTensor(); !input.is_inference()) {
      input.unsafeGetTensorImpl()->bump_version();
    }
  });
}

OPENREG_FAULT(kernel_asks_inference_tensors_for_a_version) {
  parts.kernels.mm_out = [](const Tensor& self, const Tensor& other, Tensor& out) -> Tensor& {
    (void)other._version();
    return mm_out(self, other, out);
  };
}

OPENREG_FAULT(addmm_caches_weights_by_address) {
  before(parts, "addmm.out", [](Op op, Stack* stack) {
    // The weight is kept too, so that no other tensor gets its address.
    thread_local auto* const packed = new std::map<const void*, std::pair<Tensor, Tensor>>;
    c10::IValue& value = argument(op, stack, "mat2");
    if (const Tensor weight = value.toTensor(); weight.requires_grad()) {
      value = packed->try_emplace(weight.const_data_ptr(), weight, weight.clone()).first->second.second;
    }
  });
}

}  // namespace openreg::faults
