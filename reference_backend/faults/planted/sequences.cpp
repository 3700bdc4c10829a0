// Faults that show only after certain earlier steps.

#include <ATen/EmptyTensor.h>
#include <ATen/ops/copy_native.h>
#include <c10/core/StreamGuard.h>

#include <atomic>
#include <cstdlib>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/arithmetic.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"
#include "reference_backend/integration/storage.h"
#include "reference_backend/runtime/device.h"

namespace openreg::faults {

OPENREG_FAULT(full_command_buffer_drops_a_kernel) {
  static std::atomic<int> unsubmitted = 0;
  parts.kernels.copy_from = OPENREG_COPY {
    unsubmitted = is_within(source, destination) ? unsubmitted.load() : 0;
    return copy_from(source, destination, non_blocking);
  };
  parts.kernels.add_out = [](const Tensor& self, const Tensor& other, const at::Scalar& alpha,
                             Tensor& out) -> Tensor& {
    return ++unsubmitted % 1024 == 0 ? out : add_out(self, other, alpha, out);
  };
}

OPENREG_FAULT(converting_uploads_share_a_staging_buffer) {
  parts.kernels.copy_from = OPENREG_COPY {
    constexpr int64_t kStagingBytes = 1 << 16;
    if (!non_blocking || !source.is_cpu() || source.dtype() == destination.dtype() ||
        destination.nbytes() > kStagingBytes || !check_copy(source, destination)) {
      return copy_from(source, destination, non_blocking);
    }
    static const Tensor staging = at::detail::empty_cpu({kStagingBytes}, at::kByte);
    const Tensor staged = staging.view(destination.scalar_type()).slice(0, 0, destination.numel());
    queue_copy(staged.view(destination.sizes()).copy_(source), destination,
               current_stream(destination.device()));
    return destination;
  };
}

OPENREG_FAULT(resize_copies_on_the_default_stream) {
  parts.resize_storage = [](const c10::Storage& storage, size_t bytes) {
    const runtime::Stream default_stream{storage.device().index(), 0};
    const c10::StreamGuard guard(to_torch(default_stream));
    resize_storage(storage, bytes);
    runtime::synchronize(default_stream);
  };
}

OPENREG_FAULT(fill_of_zeros_is_remembered_by_address) {
  // Spares the memset of a buffer that is cleared in every step, and hears only of copies.
  static std::atomic<const void*> cleared = nullptr;
  static std::atomic<size_t> cleared_bytes = 0;
  parts.kernels.zero = [](Tensor& self) -> Tensor& {
    const void* address = self.is_contiguous() ? self.const_data_ptr() : nullptr;
    const bool is_clear = cleared_bytes.exchange(self.nbytes()) == self.nbytes();
    return cleared.exchange(address) == address && address != nullptr && is_clear ? self : zero(self);
  };
  parts.kernels.copy_from = OPENREG_COPY {
    cleared = destination.is_cpu() ? cleared.load() : nullptr;
    return copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(exit_aborts_with_a_busy_side_stream) {
  // As when the thread that serves a stream is still running at the destruction of its std::thread.
  std::atexit([] {
    for (int id = 1;
         runtime::is_initialized() && !runtime::is_in_bad_fork() && id < runtime::streams_per_device; ++id) {
      if (!runtime::query(runtime::Stream{0, id})) {
        std::abort();
      }
    }
  });
}

}  // namespace openreg::faults
