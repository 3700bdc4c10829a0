#include "reference_backend/integration/device_storage.h"

#include <atomic>

#include "reference_backend/integration/parts.h"

namespace openreg::reference {
namespace {

std::atomic<int64_t> next_serial = 0;

}  // namespace

DeviceStorage::DeviceStorage(c10::SymInt bytes, c10::DataPtr data, c10::Allocator* allocator, bool resizable)
    : StorageImpl(use_byte_size_t(), std::move(bytes), std::move(data), allocator, resizable),
      serial_(next_serial++) {}

c10::intrusive_ptr<c10::StorageImpl> create_storage(c10::StorageImpl::use_byte_size_t /*tag*/,
                                                    c10::SymInt bytes, c10::DataPtr data,
                                                    c10::Allocator* allocator, bool resizable) {
  if (data == nullptr && allocator != nullptr) {
    // A symbolic size belongs to a trace, which has no data.
    data = allocator->allocate(bytes.maybe_as_int().value_or(0));
  }
  return c10::make_intrusive<DeviceStorage>(std::move(bytes), std::move(data), allocator, resizable);
}

c10::Storage new_storage(std::size_t bytes) {
  const Parts& parts = installed();
  const c10::SymInt size(static_cast<int64_t>(bytes));
  if (parts.create_storage == nullptr) {
    return {c10::Storage::use_byte_size_t(), size, parts.allocator, /*resizable=*/true};
  }
  return parts.create_storage({}, size, c10::DataPtr(), parts.allocator, /*resizable=*/true);
}

std::optional<int64_t> storage_serial(const at::Tensor& tensor) {
  const auto* storage = dynamic_cast<const DeviceStorage*>(tensor.storage().unsafeGetStorageImpl());
  return storage != nullptr ? std::optional(storage->serial()) : std::nullopt;
}

}  // namespace openreg::reference
