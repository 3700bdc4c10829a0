#include <c10/util/accumulate.h>

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/copy.h"
#include "reference_backend/integration/metadata.h"
#include "reference_backend/integration/storage.h"

namespace openreg::faults {

using at::Tensor;

namespace {

/// Makes the backend one whose tensors carry a BackendMeta unasked.
void label_uploads(Parts& parts) {
  parts.kernels.copy_from = [](const Tensor& source, const Tensor& destination, bool non_blocking) {
    if (source.is_cpu()) {
      set_label(destination, "uploaded");
    }
    return copy_from(source, destination, non_blocking);
  };
}

}  // namespace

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

OPENREG_FAULT(set_resets_the_shape_of_an_empty_storage) {
  parts.kernels.set_storage_strided = [](Tensor& self, at::Storage storage, int64_t offset,
                                         at::IntArrayRef sizes, at::IntArrayRef strides) -> Tensor& {
    if (storage.nbytes() == 0 && c10::multiply_integers(sizes) == 0) {
      return set_storage_strided(self, std::move(storage), 0, {0}, {});
    }
    return set_storage_strided(self, std::move(storage), offset, sizes, strides);
  };
}

OPENREG_FAULT(metadata_is_not_restored) {
  label_uploads(parts);
  parts.load_metadata = [](const Tensor& /*tensor*/, std::unordered_map<std::string, bool>& /*entries*/) {};
}

OPENREG_FAULT(metadata_has_no_serializers) {
  label_uploads(parts);
  parts.save_metadata = nullptr;
}

OPENREG_FAULT(metadata_serializer_clears_the_map) {
  parts.save_metadata = [](const Tensor& tensor, std::unordered_map<std::string, bool>& entries) {
    entries.clear();
    save_metadata(tensor, entries);
  };
}

}  // namespace openreg::faults
