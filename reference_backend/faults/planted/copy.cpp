#include "reference_backend/integration/copy.h"

#include "reference_backend/faults/fault.h"

namespace openreg::faults {
namespace {

using at::Tensor;

Tensor at_offset_zero(const Tensor& tensor) { return tensor.as_strided(tensor.sizes(), tensor.strides(), 0); }

/// The same first element, with the others taken to follow it directly.
Tensor as_packed(const Tensor& tensor) {
  const auto room = static_cast<int64_t>(tensor.storage().nbytes() / tensor.element_size());
  if (tensor.storage_offset() + tensor.numel() > room) {
    return tensor;
  }
  return tensor.as_strided({tensor.numel()}, {1}).view(tensor.sizes());
}

bool is_within(const Tensor& source, const Tensor& destination) {
  return !source.is_cpu() && !destination.is_cpu();
}

/// An upload of `wide` values that keeps only what `narrow` can hold.
template <at::ScalarType wide, at::ScalarType narrow>
Tensor narrowing_upload(const Tensor& source, const Tensor& destination, bool non_blocking) {
  const bool narrows = source.is_cpu() && destination.scalar_type() == wide;
  return copy_from(narrows ? source.to(narrow) : source, destination, non_blocking);
}

}  // namespace

OPENREG_FAULT(upload_ignores_destination_offset) {
  parts.kernels.copy_from = [](const Tensor& source, const Tensor& destination, bool non_blocking) {
    return copy_from(source, source.is_cpu() ? at_offset_zero(destination) : destination, non_blocking);
  };
}

OPENREG_FAULT(upload_ignores_host_offset) {
  parts.kernels.copy_from = [](const Tensor& source, const Tensor& destination, bool non_blocking) {
    return copy_from(source.is_cpu() ? at_offset_zero(source) : source, destination, non_blocking);
  };
}

OPENREG_FAULT(device_copy_ignores_source_offset) {
  parts.kernels.copy_from = [](const Tensor& source, const Tensor& destination, bool non_blocking) {
    return copy_from(is_within(source, destination) ? at_offset_zero(source) : source, destination,
                     non_blocking);
  };
}

OPENREG_FAULT(device_copy_writes_packed) {
  parts.kernels.copy_from = [](const Tensor& source, const Tensor& destination, bool non_blocking) {
    const bool packs = is_within(source, destination) && !destination.is_non_overlapping_and_dense();
    return copy_from(source, packs ? as_packed(destination) : destination, non_blocking);
  };
}

OPENREG_FAULT(download_ignores_host_strides) {
  parts.kernels.copy_from = [](const Tensor& source, const Tensor& destination, bool non_blocking) {
    const bool packs = destination.is_cpu() && source.is_contiguous();
    return copy_from(source, packs ? as_packed(destination) : destination, non_blocking);
  };
}

OPENREG_FAULT(float64_is_stored_as_float32) {
  parts.kernels.copy_from = narrowing_upload<at::kDouble, at::kFloat>;
}

OPENREG_FAULT(int64_is_stored_as_int32) { parts.kernels.copy_from = narrowing_upload<at::kLong, at::kInt>; }

OPENREG_FAULT(bfloat16_download_writes_nothing) {
  parts.kernels.copy_from = [](const Tensor& source, const Tensor& destination, bool non_blocking) {
    const bool dropped = destination.is_cpu() && source.scalar_type() == at::kBFloat16;
    return dropped ? destination : copy_from(source, destination, non_blocking);
  };
}

}  // namespace openreg::faults
