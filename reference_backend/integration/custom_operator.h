// An operator of the backend's own: openreg::scaled_square(Tensor self, float scale), scale * self * self.
//
// PyTorch expects three kernels. The device's computes. The Meta one gives the same sizes, strides, dtype
// and errors with no data, for fake tensors and so for torch.compile and torch.export; sizes may be
// symbolic. The autograd one records the derivative and calls the operator again below autograd. Without
// it, backward only warns and leaves no gradient.
#pragma once

#include <ATen/core/Tensor.h>

namespace openreg::reference {

at::Tensor scaled_square(const at::Tensor& self, double scale);
at::Tensor scaled_square_meta(const at::Tensor& self, double scale);
at::Tensor scaled_square_autograd(const at::Tensor& self, double scale);

}  // namespace openreg::reference
