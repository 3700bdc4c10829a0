// Copies: every transfer to, from and between devices arrives at _copy_from.
//
// PyTorch checks almost nothing before it. The kernel must honour strides, offsets, dtype conversion,
// broadcasting and the conjugate and negative bits on both sides, and refuse wrong shapes and overlap as
// the CPU does. A blocking copy that involves the host is complete on return. A non-blocking one may stay
// queued only while the host memory is pinned. A copy between devices is ordered on both current streams.
#pragma once

#include <ATen/core/Tensor.h>

#include "reference_backend/runtime/stream.h"

namespace openreg::reference {

/// aten::_copy_from
at::Tensor copy_from(const at::Tensor& source, const at::Tensor& destination, bool non_blocking);

/// aten::_copy_from_and_resize, with which the fallback writes results back.
at::Tensor copy_from_and_resize(const at::Tensor& source, const at::Tensor& destination);

/// aten::_local_scalar_dense, behind item().
at::Scalar local_scalar_dense(const at::Tensor& self);

// The steps of copy_from.

/// Throws for what the CPU refuses. Returns false if there is nothing to do.
bool check_copy(const at::Tensor& source, const at::Tensor& destination);

/// Queues the copy and nothing else: both tensors' memory must stay valid until it has run.
void queue_copy(const at::Tensor& source, const at::Tensor& destination, runtime::Stream stream);

void copy_between_devices(const at::Tensor& source, const at::Tensor& destination);
void copy_with_host(const at::Tensor& source, const at::Tensor& destination, bool non_blocking);

}  // namespace openreg::reference
