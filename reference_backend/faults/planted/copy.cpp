#include <ATen/EmptyTensor.h>
#include <ATen/ops/clone_native.h>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/factories.h"

namespace openreg::faults {
namespace {

/// An upload of `wide` values that keeps only what `narrow` can hold.
template <at::ScalarType wide, at::ScalarType narrow>
Tensor narrowing_upload(const Tensor& source, const Tensor& destination, bool non_blocking) {
  const bool narrows = source.is_cpu() && destination.scalar_type() == wide;
  return copy_from(narrows ? source.to(narrow) : source, destination, non_blocking);
}

}  // namespace

OPENREG_FAULT(upload_ignores_destination_offset) {
  parts.kernels.copy_from = OPENREG_COPY {
    return copy_from(source, source.is_cpu() ? at_offset_zero(destination) : destination, non_blocking);
  };
}

OPENREG_FAULT(upload_ignores_host_offset) {
  parts.kernels.copy_from = OPENREG_COPY {
    return copy_from(source.is_cpu() ? at_offset_zero(source) : source, destination, non_blocking);
  };
}

OPENREG_FAULT(device_copy_ignores_source_offset) {
  parts.kernels.copy_from = OPENREG_COPY {
    return copy_from(is_within(source, destination) ? at_offset_zero(source) : source, destination,
                     non_blocking);
  };
}

OPENREG_FAULT(device_copy_writes_packed) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool packs = is_within(source, destination) && !destination.is_non_overlapping_and_dense();
    return copy_from(source, packs ? as_packed(destination) : destination, non_blocking);
  };
}

OPENREG_FAULT(download_ignores_host_strides) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool packs = destination.is_cpu() && source.is_contiguous();
    return copy_from(source, packs ? as_packed(destination) : destination, non_blocking);
  };
}

OPENREG_FAULT(float64_is_stored_as_float32) {
  parts.kernels.copy_from = narrowing_upload<at::kDouble, at::kFloat>;
}

OPENREG_FAULT(int64_is_stored_as_int32) { parts.kernels.copy_from = narrowing_upload<at::kLong, at::kInt>; }

OPENREG_FAULT(bfloat16_download_writes_nothing) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool dropped = destination.is_cpu() && source.scalar_type() == at::kBFloat16;
    return dropped ? destination : copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(download_is_padded_to_words) {
  parts.kernels.copy_from = OPENREG_COPY {
    copy_from(source, destination, non_blocking);
    const auto end = static_cast<size_t>(destination.storage_offset() + destination.numel());
    if (destination.is_cpu() && destination.element_size() == 1 && destination.is_contiguous()) {
      for (size_t byte = end; byte % 4 != 0 && byte < destination.storage().nbytes(); ++byte) {
        static_cast<char*>(destination.storage().mutable_data())[byte] = 0;
      }
    }
    return destination;
  };
}

OPENREG_FAULT(upload_drops_its_last_chunk) {
  parts.kernels.copy_from = OPENREG_COPY {
    constexpr int64_t chunk = 1 << 20;
    if (!source.is_cpu() || source.dim() != 1 || source.numel() < chunk) {
      return copy_from(source, destination, non_blocking);
    }
    const int64_t whole = source.numel() / chunk * chunk;
    copy_from(source.slice(0, 0, whole), destination.slice(0, 0, whole), non_blocking);
    return destination;
  };
}

OPENREG_FAULT(device_copy_adds_zero) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool adds = is_within(source, destination) && source.is_floating_point() && !source.is_neg();
    return copy_from(adds ? source.add(0) : source, destination, non_blocking);
  };
}

OPENREG_FAULT(equal_strides_are_copied_as_bytes) {
  parts.kernels.copy_from = OPENREG_COPY {
    if (source.sizes() != destination.sizes() || source.strides() != destination.strides() ||
        source.numel() == 0) {
      return copy_from(source, destination, non_blocking);
    }
    const auto span =
        static_cast<int64_t>(at::detail::computeStorageNbytes(source.sizes(), source.strides(), 1));
    copy_from(source.as_strided({span}, {1}), destination.as_strided({span}, {1}), non_blocking);
    return destination;
  };
}

OPENREG_FAULT(device_copy_caches_offsets) {
  parts.kernels.copy_from = OPENREG_COPY {
    thread_local std::map<std::pair<const void*, std::vector<int64_t>>, int64_t> offsets;
    if (!is_within(source, destination) || source.dim() != 1 || source.numel() != 6) {
      return copy_from(source, destination, non_blocking);
    }
    const auto plan =
        offsets.try_emplace({source.storage().data(), source.strides().vec()}, source.storage_offset());
    return copy_from(source.as_strided(source.sizes(), source.strides(), plan.first->second), destination,
                     non_blocking);
  };
}

OPENREG_FAULT(scalar_upload_ignores_offset) {
  parts.kernels.copy_from = OPENREG_COPY {
    return copy_from(source.is_cpu() && source.dim() == 0 ? at_offset_zero(source) : source, destination,
                     non_blocking);
  };
}

OPENREG_FAULT(copy_handles_five_dimensions) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool packs = is_within(source, destination) && source.dim() > 5;
    return copy_from(packs ? as_packed(source) : source, destination, non_blocking);
  };
}

OPENREG_FAULT(clone_returns_an_alias) {
  parts.boxed_kernels["clone"] = [](const c10::OperatorHandle& /*op*/, Stack* stack) {
    const auto format = torch::jit::pop(stack).toOptional<at::MemoryFormat>();
    const Tensor self = torch::jit::pop(stack).toTensor();
    const bool shares =
        !format && self.is_contiguous() && self.dim() == 2 && !self.is_conj() && !self.is_neg();
    stack->emplace_back(shares ? self.variable_data() : at::native::clone(self, format));
  };
}

OPENREG_FAULT(empty_strided_is_contiguous) {
  parts.kernels.empty_strided = [](at::IntArrayRef sizes, at::IntArrayRef strides, auto... options) {
    return sizes.size() == 4 ? empty(sizes, options..., std::nullopt)
                             : empty_strided(sizes, strides, options...);
  };
}

OPENREG_FAULT(peer_copy_ignores_source_offset) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool peer = is_within(source, destination) && source.device() != destination.device();
    return copy_from(peer ? at_offset_zero(source) : source, destination, non_blocking);
  };
}

OPENREG_FAULT(device_copy_refuses_zero_strides) {
  parts.kernels.copy_from = OPENREG_COPY {
    TORCH_CHECK(!is_within(source, destination) || std::ranges::count(source.strides(), 0) == 0,
                "openreg: invalid stride");
    return copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(transfers_count_bytes_in_31_bits) {
  parts.kernels.copy_from = OPENREG_COPY {
    const int64_t count = destination.numel() % (int64_t{1} << 31);
    if (count == destination.numel() || destination.dim() != 1 || is_within(source, destination)) {
      return copy_from(source, destination, non_blocking);
    }
    copy_from(source.slice(0, 0, count), destination.slice(0, 0, count), non_blocking);
    return destination;
  };
}

}  // namespace openreg::faults
