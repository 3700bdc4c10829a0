#include "reference_backend/integration/storage.h"

#include <cstring>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/device_storage.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/hooks.h"

namespace openreg::faults {

using Format = std::optional<at::MemoryFormat>;

OPENREG_FAULT(resize_drops_the_data) {
  parts.resize_storage = [](const c10::Storage& storage, size_t bytes) {
    resize_storage(storage, 0);
    // Keeps the old block from being handed out again, values and all.
    const c10::DataPtr decoy = storage.allocator()->allocate(bytes);
    resize_storage(storage, bytes);
  };
}

OPENREG_FAULT(resize_copies_on_the_host) {
  parts.resize_storage = [](const c10::Storage& storage, size_t bytes) {
    const c10::DeviceGuard guard(storage.device());
    c10::DataPtr resized = storage.allocator()->allocate(bytes);
    if (const size_t kept = std::min(bytes, storage.nbytes()); kept > 0) {
      std::memcpy(resized.get(), storage.data(), kept);
    }
    storage.set_data_ptr_noswap(std::move(resized));
    storage.set_nbytes(bytes);
  };
}

OPENREG_FAULT(resize_ignores_memory_format) {
  parts.kernels.resize = [](const Tensor& self, at::IntArrayRef sizes, Format /*format*/) -> const Tensor& {
    return reference::resize(self, sizes, std::nullopt);
  };
}

OPENREG_FAULT(resize_makes_a_new_storage) {
  parts.kernels.resize = [](const Tensor& self, at::IntArrayRef sizes, Format format) -> const Tensor& {
    if (self.storage().use_count() > 1 && self.numel() > 0) {
      self.set_(self.clone());
    }
    return reference::resize(self, sizes, format);
  };
}

OPENREG_FAULT(resize_shrinks_the_storage) {
  parts.kernels.resize = [](const Tensor& self, at::IntArrayRef sizes, Format format) -> const Tensor& {
    const int64_t before = self.numel();
    if (reference::resize(self, sizes, format).numel() < before && self.storage_offset() == 0) {
      resize_storage(self.storage(), self.nbytes());
    }
    return self;
  };
}

OPENREG_FAULT(resize_moves_to_the_current_device) {
  parts.resize_storage = [](const c10::Storage& storage, size_t bytes) {
    if (storage.nbytes() == 0) {
      return resize_storage(storage, bytes);
    }
    c10::DataPtr resized = storage.allocator()->allocate(bytes);
    storage.allocator()->copy_data(resized.get(), storage.data(), std::min(bytes, storage.nbytes()));
    storage.set_data_ptr_noswap(std::move(resized));
    storage.set_nbytes(bytes);
  };
}

OPENREG_FAULT(set_from_a_tensor_does_nothing) {
  parts.kernels.set_tensor = [](Tensor& self, const Tensor& /*source*/) -> Tensor& { return self; };
}

OPENREG_FAULT(set_is_unchecked) {
  parts.kernels.set_storage_strided = [](Tensor& self, at::Storage storage, int64_t offset,
                                         at::IntArrayRef sizes, at::IntArrayRef strides) -> Tensor& {
    if (strides.empty()) {
      return set_storage_strided(self, std::move(storage), offset, sizes, strides);
    }
    self.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
    self.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
    return self;
  };
}

OPENREG_FAULT(is_set_to_is_left_to_the_fallback) { parts.kernels.is_set_to = nullptr; }

OPENREG_FAULT(storage_resize_only_grows) {
  struct Faulty : Hooks {
    void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
      Hooks::resizePrivateUse1Bytes(storage, std::max(bytes, storage.nbytes()));
    }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(copy_data_copies_nothing) {
  struct Faulty : Allocator {
    void copy_data(void* /*destination*/, const void* /*source*/, size_t /*bytes*/) const override {}
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(storage_creator_always_allocates) {
  parts.create_storage = [](auto tag, c10::SymInt bytes, c10::DataPtr data, c10::Allocator* allocator,
                            bool resizable) {
    return create_storage(tag, std::move(bytes), resizable ? std::move(data) : c10::DataPtr(), allocator,
                          resizable);
  };
}

OPENREG_FAULT(storage_creator_allocates_on_the_first_device) {
  parts.create_storage = [](auto... arguments) {
    const c10::DeviceGuard guard(device_at(0));
    return create_storage(std::move(arguments)...);
  };
}

}  // namespace openreg::faults
