// A StorageImpl of the backend's own, for what it must know about each allocation.
//
// PyTorch calls the registered creator for the storages that it makes itself, such as UntypedStorage(n).
// It passes a DataPtr that is null if the creator must allocate. ATen's empty_generic does not call it,
// so the backend's factories must. Other storages, such as from_blob's or a lazy clone's, may be plain:
// never assume the subclass.
#pragma once

#include <ATen/core/Tensor.h>

namespace openreg::reference {

/// Carries a number that no other storage of the process has. An address cannot tell storages apart in a
/// log: it changes on a resize, and the cache hands it out again.
class DeviceStorage : public c10::StorageImpl {
 public:
  DeviceStorage(c10::SymInt bytes, c10::DataPtr data, c10::Allocator* allocator, bool resizable);

  int64_t serial() const { return serial_; }

 private:
  int64_t serial_;
};

c10::intrusive_ptr<c10::StorageImpl> create_storage(c10::StorageImpl::use_byte_size_t, c10::SymInt bytes,
                                                    c10::DataPtr data, c10::Allocator* allocator,
                                                    bool resizable);

/// A resizable storage on the current device, from the installed creator and allocator.
c10::Storage new_storage(std::size_t bytes);

/// openreg::storage_serial. Nothing for a plain storage.
std::optional<int64_t> storage_serial(const at::Tensor& tensor);

}  // namespace openreg::reference
