// Kernels and copies that step out of their stream's order.

#include <c10/core/StreamGuard.h>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/arithmetic.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/runtime/memory.h"

namespace openreg::faults {
namespace {

c10::Stream default_stream_of(const Tensor& tensor) {
  return installed().guard->getDefaultStream(tensor.device());
}

bool is_between_devices(const Tensor& source, const Tensor& destination) {
  return is_within(source, destination) && source.device() != destination.device();
}

/// Waits on the host for one stream, and queues the copy on the other.
Tensor copy_joined_once(const Tensor& source, const Tensor& destination, const Tensor& awaited,
                        const Tensor& carrier) {
  if (check_copy(source, destination)) {
    runtime::synchronize(current_stream(awaited.device()));
    queue_copy(source, destination, current_stream(carrier.device()));
  }
  return destination;
}

}  // namespace

OPENREG_FAULT(mm_runs_on_the_default_stream) {
  parts.kernels.mm_out = [](const Tensor& self, const Tensor& other, Tensor& out) -> Tensor& {
    const c10::MultiStreamGuard guard(default_stream_of(out));
    return mm_out(self, other, out);
  };
}

OPENREG_FAULT(zero_runs_on_the_default_stream) {
  parts.kernels.zero = [](Tensor& self) -> Tensor& {
    const c10::MultiStreamGuard guard(default_stream_of(self));
    return zero(self);
  };
}

OPENREG_FAULT(item_reads_on_the_default_stream) {
  parts.kernels.local_scalar_dense = [](const Tensor& self) {
    const c10::MultiStreamGuard guard(default_stream_of(self));
    return local_scalar_dense(self);
  };
}

OPENREG_FAULT(pinned_copies_never_block) {
  parts.kernels.copy_from = OPENREG_COPY {
    const Tensor& host = source.is_cpu() ? source : destination;
    return copy_from(source, destination, non_blocking || runtime::is_pinned(host.const_data_ptr()));
  };
}

OPENREG_FAULT(upload_borrows_pageable_memory) {
  parts.kernels.copy_from = OPENREG_COPY {
    if (!non_blocking || !source.is_cpu() || runtime::is_pinned(source.const_data_ptr())) {
      return copy_from(source, destination, non_blocking);
    }
    if (check_copy(source, destination)) {
      queue_copy(source, destination, current_stream(destination.device()));
    }
    return destination;
  };
}

OPENREG_FAULT(receiver_does_not_wait_for_peer_copy) {
  parts.kernels.copy_from = OPENREG_COPY {
    return is_between_devices(source, destination)
               ? copy_joined_once(source, destination, destination, source)
               : copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(sender_does_not_wait_for_peer_copy) {
  parts.kernels.copy_from = OPENREG_COPY {
    return is_between_devices(source, destination)
               ? copy_joined_once(source, destination, source, destination)
               : copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(fill_runs_on_a_stream_of_its_own) {
  parts.kernels.fill = [](at::Tensor& self, const at::Scalar& value) -> at::Tensor& {
    const runtime::Stream own{self.device().index(), runtime::streams_per_device - 1};
    const c10::StreamGuard guard(to_torch(own));
    fill(self, value);
    runtime::synchronize(own);
    return self;
  };
}

OPENREG_FAULT(add_on_later_devices_runs_on_the_default_stream) {
  parts.kernels.add_out = [](const at::Tensor& self, const at::Tensor& other, const at::Scalar& alpha,
                             at::Tensor& out) -> at::Tensor& {
    const int device = out.device().index();
    const c10::OptionalStreamGuard guard(device > 0 ? std::optional(to_torch({device, 0})) : std::nullopt);
    return add_out(self, other, alpha, out);
  };
}

}  // namespace openreg::faults
