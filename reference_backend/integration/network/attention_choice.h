// Which path scaled_dot_product_attention takes on the device.
//
// PyTorch asks _fused_sdp_choice_stub, and takes the math path if the device has not filled it in. A kernel
// for the operator aten::_fused_sdp_choice only answers callers who ask; it steers nothing. The stub also
// sees fake tensors, whose sizes may be symbolic, and nested ones. It must honour sdpa_kernel().
//
// The stub's layout depends on USE_XPU, which has to be defined as it was for libtorch: otherwise the
// pointer lands in another device's slot. See compat.h.
#pragma once

#include "reference_backend/integration/parts.h"

namespace openreg::reference {

/// Whether the fused kernels take tensors of these sizes: four dimensions, none empty, none broadcast.
bool has_fused_sizes(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value);

void add_attention_choice(Parts& parts);

}  // namespace openreg::reference
