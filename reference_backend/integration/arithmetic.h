// Native kernels. They return as soon as their work is queued; see launch.h.
//
// For a structured operator such as add, PyTorch derives the functional and in-place forms from the out=
// kernel. That kernel must resize its output, promote dtypes, accept a 0-d CPU tensor as an operand, and
// refuse mixed devices and overlap. A TensorIterator does all of that, on any device.
#pragma once

#include <ATen/core/Tensor.h>

namespace openreg::reference {

/// aten::fill_.Scalar
at::Tensor& fill(at::Tensor& self, const at::Scalar& value);

/// aten::zero_
at::Tensor& zero(at::Tensor& self);

at::Tensor& add_out(const at::Tensor& self, const at::Tensor& other, const at::Scalar& alpha,
                    at::Tensor& out);
at::Tensor& sub_out(const at::Tensor& self, const at::Tensor& other, const at::Scalar& alpha,
                    at::Tensor& out);
at::Tensor& mul_out(const at::Tensor& self, const at::Tensor& other, at::Tensor& out);
at::Tensor& div_out(const at::Tensor& self, const at::Tensor& other, at::Tensor& out);
at::Tensor& mm_out(const at::Tensor& self, const at::Tensor& other, at::Tensor& out);

}  // namespace openreg::reference
