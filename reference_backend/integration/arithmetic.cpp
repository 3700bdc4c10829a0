#include "reference_backend/integration/arithmetic.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/TensorIterator.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/add_cpu_dispatch.h>
#include <ATen/ops/div_cpu_dispatch.h>
#include <ATen/ops/fill_cpu_dispatch.h>
#include <ATen/ops/mm_cpu_dispatch.h>
#include <ATen/ops/mul_cpu_dispatch.h>
#include <ATen/ops/sub_cpu_dispatch.h>
#include <ATen/ops/zero_cpu_dispatch.h>

#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"

namespace openreg::reference {
namespace {

using at::Tensor;

Tensor operand(const Tensor& tensor) { return tensor.is_cpu() ? snapshot(tensor) : readable_alias(tensor); }

/// Queues routine(out, a, b), once `out` has its shape. `has_scalar` says that the routine holds a scalar
/// which may not suit the dtype.
template <typename Routine>
Tensor& launch_binary(const Tensor& a, const Tensor& b, Tensor& out, const Routine& routine,
                      bool has_scalar = false) {
  TORCH_CHECK(out.is_privateuseone(), "Expected all tensors to be on the same device, but the output is on ",
              out.device());
  if (has_scalar || !is_ordinary(a.scalar_type()) || !is_ordinary(b.scalar_type()) ||
      !is_ordinary(out.scalar_type())) {
    const DeviceSide device_side;
    Tensor trial = stand_in(out);
    routine(trial, stand_in(a), stand_in(b));
  }
  if (out.numel() > 0) {
    launch(current_stream(out.device()), [routine, result = writable_alias(out), left = operand(a),
                                          right = operand(b)]() mutable { routine(result, left, right); });
  }
  return out;
}

void shape_elementwise(const Tensor& a, const Tensor& b, const Tensor& out) {
  at::TensorIterator::borrowing_binary_op(out, a, b);
}

bool is_integer_one(const at::Scalar& scalar) { return scalar.isIntegral(false) && scalar.equal(1); }

}  // namespace

Tensor& fill(Tensor& self, const at::Scalar& value) {
  // A value that overflows the dtype must raise at the call.
  Tensor element = stand_in(self);
  {
    const DeviceSide device_side;
    at::cpu::fill_(element, value);
  }
  if (self.numel() > 0) {
    launch(current_stream(self.device()),
           [target = writable_alias(self), value]() mutable { at::cpu::fill_(target, value); });
  }
  return self;
}

Tensor& zero(Tensor& self) {
  if (self.numel() > 0) {
    launch(current_stream(self.device()),
           [target = writable_alias(self)]() mutable { at::cpu::zero_(target); });
  }
  return self;
}

Tensor& add_out(const Tensor& self, const Tensor& other, const at::Scalar& alpha, Tensor& out) {
  shape_elementwise(self, other, out);
  const auto add = [alpha](Tensor& result, const Tensor& a, const Tensor& b) {
    at::cpu::add_out(result, a, b, alpha);
  };
  return launch_binary(self, other, out, add, !is_integer_one(alpha));
}

Tensor& sub_out(const Tensor& self, const Tensor& other, const at::Scalar& alpha, Tensor& out) {
  shape_elementwise(self, other, out);
  const auto subtract = [alpha](Tensor& result, const Tensor& a, const Tensor& b) {
    at::cpu::sub_out(result, a, b, alpha);
  };
  return launch_binary(self, other, out, subtract, !is_integer_one(alpha));
}

Tensor& mul_out(const Tensor& self, const Tensor& other, Tensor& out) {
  shape_elementwise(self, other, out);
  return launch_binary(self, other, out, [](Tensor& result, const Tensor& a, const Tensor& b) {
    at::cpu::mul_out(result, a, b);
  });
}

Tensor& div_out(const Tensor& self, const Tensor& other, Tensor& out) {
  at::TensorIterator::binary_float_op(out, self, other);
  return launch_binary(self, other, out, [](Tensor& result, const Tensor& a, const Tensor& b) {
    at::cpu::div_out(result, a, b);
  });
}

Tensor& mm_out(const Tensor& self, const Tensor& other, Tensor& out) {
  TORCH_CHECK(self.device() == out.device() && other.device() == out.device(),
              "Expected all tensors to be on the same device, but mm got ", self.device(), ", ",
              other.device(), " and ", out.device());
  TORCH_CHECK(self.dim() == 2 && other.dim() == 2 && self.size(1) == other.size(0), "mm: shapes ",
              self.sizes(), " and ", other.sizes(), " cannot be multiplied");
  TORCH_CHECK(self.dtype() == out.dtype() && other.dtype() == out.dtype(), "mm: expected one dtype, but got ",
              self.dtype(), ", ", other.dtype(), " and ", out.dtype());
  at::native::resize_output(out, {self.size(0), other.size(1)});
  at::assert_no_internal_overlap(out);
  return launch_binary(self, other, out, [](Tensor& result, const Tensor& a, const Tensor& b) {
    at::cpu::mm_out(result, a, b);
  });
}

}  // namespace openreg::reference
