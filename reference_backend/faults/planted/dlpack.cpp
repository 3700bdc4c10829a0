#include "reference_backend/faults/fault.h"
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

}  // namespace openreg::faults
