#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/storage.h"

namespace openreg::faults {

using at::Tensor;

OPENREG_FAULT(set_ignores_offset) {
  parts.kernels.set_storage_strided = [](Tensor& self, at::Storage storage, int64_t /*offset*/,
                                         at::IntArrayRef sizes, at::IntArrayRef strides) -> Tensor& {
    return set_storage_strided(self, std::move(storage), 0, sizes, strides);
  };
}

OPENREG_FAULT(set_copies_a_strided_view) {
  parts.kernels.set_storage_strided = [](Tensor& self, at::Storage storage, int64_t offset,
                                         at::IntArrayRef sizes, at::IntArrayRef strides) -> Tensor& {
    set_storage_strided(self, std::move(storage), offset, sizes, strides);
    if (self.is_contiguous()) {
      return self;
    }
    const Tensor packed = self.contiguous();
    return set_storage_strided(self, packed.storage(), 0, sizes, {});
  };
}

}  // namespace openreg::faults
