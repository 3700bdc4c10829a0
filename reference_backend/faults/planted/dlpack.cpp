#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/arithmetic.h"
#include "reference_backend/integration/copy.h"

namespace openreg::faults {
namespace {

/// Device memory that a tensor borrows, as one imported through DLPack does.
bool is_borrowed(const at::Tensor& tensor) {
  return !tensor.is_cpu() && tensor.numel() > 0 &&
         tensor.storage().data_ptr().get_deleter() != installed().allocator->raw_deleter();
}

}  // namespace

OPENREG_FAULT(borrowed_memory_is_read_by_the_host) {
  parts.kernels.copy_from = [](const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
    if (is_borrowed(source)) {
      [[maybe_unused]] const char first = *static_cast<const volatile char*>(source.const_data_ptr());
    }
    return copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(write_to_borrowed_memory_is_lost) {
  parts.kernels.copy_from = [](const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
    return is_borrowed(destination) ? destination : copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(kernels_skip_borrowed_outputs) {
  parts.kernels.add_out = [](const at::Tensor& self, const at::Tensor& other, const at::Scalar& alpha,
                             at::Tensor& out) -> at::Tensor& {
    return is_borrowed(out) ? out : add_out(self, other, alpha, out);
  };
}

OPENREG_FAULT(record_stream_refuses_borrowed_memory) {
  parts.kernels.record_stream = [](at::Tensor& self, at::Stream stream) {
    TORCH_CHECK(!is_borrowed(self), "invalid device pointer");
    record_stream(self, stream);
  };
}

OPENREG_FAULT(borrowed_memory_is_never_released) {
  parts.kernels.copy_from = [](const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
    if (is_borrowed(source)) {
      c10::raw::intrusive_ptr::incref(source.storage().unsafeGetStorageImpl());
    }
    return copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(borrowed_memory_is_taken_for_float32) {
  parts.kernels.copy_from = [](const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
    TORCH_CHECK(!is_borrowed(source) || source.scalar_type() == at::kFloat, "invalid buffer size");
    return copy_from(source, destination, non_blocking);
  };
}

}  // namespace openreg::faults
