#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/arithmetic.h"

namespace openreg::faults {

using at::native::as_strided_tensorimpl;

OPENREG_FAULT(unfold_returns_a_copy) {
  parts.kernels.unfold = [](const Tensor& self, auto... window) {
    return at::native::unfold(self, window...).clone();
  };
}

OPENREG_FAULT(view_as_real_returns_a_copy) {
  parts.kernels.view_as_real = [](const Tensor& self) { return at::native::view_as_real(self).clone(); };
}

OPENREG_FAULT(reshape_returns_a_copy) {
  parts.kernels.reshape_alias = [](const Tensor& self, auto... geometry) {
    return at::native::_reshape_alias(self, geometry...).clone();
  };
}

OPENREG_FAULT(as_strided_takes_zero_for_none) {
  parts.kernels.as_strided = [](const Tensor& self, auto sizes, auto strides, std::optional<int64_t> offset) {
    return as_strided_tensorimpl(self, sizes, strides, offset == 0 ? std::nullopt : offset);
  };
}

OPENREG_FAULT(as_strided_is_unchecked) {
  parts.kernels.as_strided = [](const Tensor& self, auto sizes, auto strides, std::optional<int64_t> offset) {
    Tensor view = as_strided_tensorimpl(self, {0}, {1}, 0);
    view.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset.value_or(self.storage_offset()));
    return view;
  };
}

OPENREG_FAULT(view_assumes_contiguity) {
  parts.kernels.view = [](const Tensor& self, at::IntArrayRef sizes) {
    const bool packs = sizes.size() == 1 && self.is_non_overlapping_and_dense();
    return at::native::view(packs ? as_strided_tensorimpl(self, {self.numel()}, {1}) : self, sizes);
  };
}

OPENREG_FAULT(expand_materializes) {
  parts.kernels.as_strided = [](const Tensor& self, auto sizes, at::IntArrayRef strides, auto offset) {
    const Tensor view = as_strided_tensorimpl(self, sizes, strides, offset);
    return std::ranges::count(strides, 0) > 0 ? view.contiguous() : view;
  };
}

OPENREG_FAULT(view_borrows_its_memory) {
  parts.kernels.as_strided = [](const Tensor& self, auto... geometry) {
    Tensor view = as_strided_tensorimpl(self, geometry...);
    if (view.dim() < self.dim()) {
      const c10::Storage& owner = self.storage();
      view.unsafeGetTensorImpl()->set_storage_keep_dtype({c10::Storage::use_byte_size_t(), owner.nbytes(),
                                                          c10::DataPtr(owner.mutable_data(), self.device())});
    }
    return view;
  };
}

OPENREG_FAULT(add_ignores_the_second_offset) {
  parts.kernels.add_out = [](const Tensor& self, const Tensor& other, const at::Scalar& alpha,
                             Tensor& out) -> Tensor& {
    return add_out(self, other.is_cpu() ? other : at_offset_zero(other), alpha, out);
  };
}

OPENREG_FAULT(mm_ignores_transposes) {
  parts.kernels.mm_out = [](const Tensor& self, const Tensor& other, Tensor& out) -> Tensor& {
    return mm_out(as_packed(self), other, out);
  };
}

OPENREG_FAULT(add_ignores_the_output_offset) {
  parts.kernels.add_out = [](const Tensor& self, const Tensor& other, const at::Scalar& alpha,
                             Tensor& out) -> Tensor& {
    if (out.storage_offset() == 0) {
      return add_out(self, other, alpha, out);
    }
    at_offset_zero(out).copy_(self.add(other, alpha));
    return out;
  };
}

OPENREG_FAULT(mul_loses_strided_outputs) {
  parts.kernels.mul_out = [](const Tensor& self, const Tensor& other, Tensor& out) -> Tensor& {
    Tensor target = out.is_same(self) ? out.contiguous() : out;
    mul_out(self, other, target);
    return out;
  };
}

OPENREG_FAULT(filling_from_a_tensor_does_nothing) {
  parts.boxed_kernels["fill_.Tensor"] = [](const c10::OperatorHandle& /*op*/, Stack* stack) {
    stack->pop_back();
  };
}

OPENREG_FAULT(view_as_another_dtype_returns_a_copy) {
  parts.boxed_kernels["view.dtype"] = [](const c10::OperatorHandle& /*op*/, Stack* stack) {
    const at::ScalarType dtype = torch::jit::pop(*stack).toScalarType();
    stack->back() = at::native::view_dtype(stack->back().toTensor().clone(), dtype);
  };
}

OPENREG_FAULT(last_download_is_kept_until_the_version_changes) {
  parts.kernels.copy_from = OPENREG_COPY {
    static thread_local c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> last{
        Tensor().getIntrusivePtr()};
    static thread_local int64_t version = 0;
    static thread_local Tensor values;
    if (source.is_cpu() || !destination.is_cpu() || source.is_inference() || non_blocking) {
      return copy_from(source, destination, non_blocking);
    }
    if (last.lock() != source.getIntrusivePtr() || version != source._version()) {
      values = copy_from(source, at::empty(source.sizes(), source.dtype()), /*non_blocking=*/false);
      last = source.getIntrusivePtr();
      version = source._version();
    }
    return destination.copy_(values);
  };
}

}  // namespace openreg::faults
