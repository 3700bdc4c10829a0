#include "reference_backend/integration/storage.h"

#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <ATen/native/ResizeCommon.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/strides.h>

#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/device_storage.h"
#include "reference_backend/integration/factories.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/parts.h"
#include "reference_backend/runtime/memory.h"

namespace openreg::reference {
namespace {

void grow_to(const c10::Storage& storage, std::size_t bytes) {
  if (bytes > storage.nbytes()) {
    installed().resize_storage(storage, bytes);
  }
}

bool has_no_elements(at::IntArrayRef sizes) { return std::ranges::count(sizes, 0) > 0; }

// Checked before the tensor changes, so that a refused resize_ leaves it as it was.
void check_memory_format(at::MemoryFormat format, std::size_t rank) {
  TORCH_CHECK(format != at::MemoryFormat::Preserve, "Unsupported memory format ", format);
  TORCH_CHECK(format != at::MemoryFormat::ChannelsLast || rank == 4, format, " needs a tensor of rank 4");
  TORCH_CHECK(format != at::MemoryFormat::ChannelsLast3d || rank == 5, format, " needs a tensor of rank 5");
}

bool is_plain_dense(const at::Tensor& tensor) {
  return (tensor.is_cpu() || tensor.is_privateuseone()) && tensor.layout() == at::kStrided &&
         !tensor.is_quantized() && !tensor.is_nested();
}

}  // namespace

void resize_storage(const c10::Storage& storage, std::size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const c10::DeviceGuard guard(storage.device());
  c10::DataPtr resized = storage.allocator()->allocate(bytes);
  if (const std::size_t kept = std::min(bytes, storage.nbytes()); kept > 0) {
    const runtime::Stream stream = current_stream(storage.device());
    runtime::memcpy_async(resized.get(), storage.data(), kept, stream);
    // The old block is freed below with the copy still queued, perhaps not on the block's own stream.
    record_use(storage.data_ptr(), to_torch(stream));
  }
  storage.set_data_ptr_noswap(std::move(resized));
  storage.set_nbytes(bytes);
}

const at::Tensor& resize(const at::Tensor& self, at::IntArrayRef sizes,
                         std::optional<at::MemoryFormat> memory_format) {
  if (self.sizes() == sizes && !memory_format) {
    return self;
  }
  const at::MemoryFormat format = memory_format.value_or(at::MemoryFormat::Contiguous);
  check_memory_format(format, sizes.size());
  at::detail::check_size_nonnegative(sizes);

  const auto old_bytes = static_cast<int64_t>(self.storage().nbytes());
  if (!has_no_elements(sizes)) {
    grow_to(self.storage(),
            at::detail::computeStorageNbytesContiguous(sizes, self.itemsize(), self.storage_offset()));
  }
  self.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  self.unsafeGetTensorImpl()->empty_tensor_restride(format);
  if (must_fill_new_memory()) {
    at::native::fill_resize_deterministic_(self, old_bytes);
  }
  return self;
}

at::Tensor& set_empty(at::Tensor& self) {
  const c10::DeviceGuard guard(self.device());
  return self.set_(new_storage(0), 0, {0}, {});
}

at::Tensor& set_storage_strided(at::Tensor& self, at::Storage storage, int64_t offset, at::IntArrayRef sizes,
                                at::IntArrayRef strides) {
  const c10::DimVector contiguous = c10::contiguous_strides(sizes);
  const at::IntArrayRef chosen = strides.empty() ? at::IntArrayRef(contiguous) : strides;
  at::detail::check_size_nonnegative(sizes);
  TORCH_CHECK(chosen.size() == sizes.size() && std::ranges::all_of(chosen, [](int64_t n) { return n >= 0; }),
              "set_: strides ", chosen, " do not suit sizes ", sizes);
  TORCH_CHECK(offset >= 0, "set_: invalid storage offset ", offset);
  TORCH_CHECK(storage.device() == self.device(), "Attempted to set the storage of a tensor on device \"",
              self.device(), "\" to a storage on different device \"", storage.device(), "\"");

  const bool same_geometry = self.sizes() == sizes && (strides.empty() || self.strides() == strides);
  if (same_geometry) {
    // As on the CPU: only a call that changes the geometry may grow the storage.
    at::native::checkInBoundsForStorage(sizes, chosen, offset, self.dtype(), storage);
  } else if (!has_no_elements(sizes)) {
    grow_to(storage, at::detail::computeStorageNbytes(sizes, chosen, self.itemsize(), offset));
  }
  self.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
  self.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, chosen, offset);
  return self;
}

bool has_compatible_shallow_copy_type(const at::Tensor& self, const at::Tensor& from) {
  return (is_plain_dense(self) && is_plain_dense(from)) ||
         self.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(from.key_set());
}

}  // namespace openreg::reference
