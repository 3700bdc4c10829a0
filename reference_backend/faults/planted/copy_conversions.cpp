#include <ATen/ExpandUtils.h>
#include <ATen/ops/clone_native.h>

#include "reference_backend/faults/wrap.h"

namespace openreg::faults {
namespace {

bool casts(const Tensor& source, const Tensor& destination, at::ScalarType from, at::ScalarType to) {
  return source.scalar_type() == from && destination.scalar_type() == to;
}

Tensor without_lazy_bits(const Tensor& tensor) {
  const Tensor raw = tensor.alias();
  raw._set_conj(false);
  raw._set_neg(false);
  return raw;
}

}  // namespace

OPENREG_FAULT(cast_to_bool_keeps_the_low_byte) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool narrows = is_within(source, destination) && casts(source, destination, at::kFloat, at::kBool);
    return copy_from(narrows ? source.to(at::kInt).to(at::kByte) : source, destination, non_blocking);
  };
}

OPENREG_FAULT(cast_to_bfloat16_truncates) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool truncates =
        is_within(source, destination) && casts(source, destination, at::kFloat, at::kBFloat16);
    return copy_from(truncates ? source.cpu().view(at::kInt).bitwise_and(-65536).view(at::kFloat) : source,
                     destination, non_blocking);
  };
}

OPENREG_FAULT(integer_casts_go_through_float32) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool detours = casts(source, destination, at::kLong, at::kInt);
    return copy_from(detours ? source.to(at::kFloat) : source, destination, non_blocking);
  };
}

OPENREG_FAULT(casting_download_overwrites_its_source) {
  parts.kernels.copy_from = OPENREG_COPY {
    copy_from(source, destination, non_blocking);
    if (destination.is_cpu() && casts(source, destination, at::kFloat, at::kHalf) &&
        source.sizes() == destination.sizes()) {
      copy_from(destination, source, non_blocking);
    }
    return destination;
  };
}

OPENREG_FAULT(casting_copy_ignores_offset) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool ignores = is_within(source, destination) && source.dtype() != destination.dtype();
    return copy_from(source, ignores ? at_offset_zero(destination) : destination, non_blocking);
  };
}

OPENREG_FAULT(download_to_float64_writes_nothing) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool dropped = destination.is_cpu() && casts(source, destination, at::kFloat, at::kDouble);
    return dropped ? destination : copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(upload_does_not_broadcast) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool overreads = source.is_cpu() && source.dim() > 0 && source.numel() < destination.numel() &&
                           source.storage().nbytes() >= destination.numel() * source.itemsize() &&
                           at::is_expandable_to(source.sizes(), destination.sizes());
    return copy_from(
        overreads ? source.as_strided({destination.numel()}, {1}, 0).view(destination.sizes()) : source,
        destination, non_blocking);
  };
}

OPENREG_FAULT(copy_compares_counts_only) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool reshapes = source.numel() == destination.numel() && source.sizes() != destination.sizes();
    return copy_from(reshapes ? source.reshape(destination.sizes()) : source, destination, non_blocking);
  };
}

OPENREG_FAULT(overlapping_copy_smears) {
  parts.kernels.copy_from = OPENREG_COPY {
    if (!source.is_alias_of(destination) || source.dim() != 1 || source.sizes() != destination.sizes()) {
      return copy_from(source, destination, non_blocking);
    }
    for (int64_t index = 0; index < std::min<int64_t>(source.numel(), 4096); ++index) {
      copy_from(source[index], destination[index], non_blocking);
    }
    return destination;
  };
}

OPENREG_FAULT(lazy_bits_recurse) { parts.copies_take_lazy_bits = false; }

OPENREG_FAULT(copy_ignores_the_negative_bit) {
  parts.kernels.copy_from = OPENREG_COPY {
    return copy_from(source.is_neg() ? without_lazy_bits(source) : source, destination, non_blocking);
  };
}

OPENREG_FAULT(staged_copy_applies_the_lazy_bit_twice) {
  parts.kernels.copy_from = OPENREG_COPY {
    if (source.is_contiguous() || (!source.is_conj() && !source.is_neg())) {
      return copy_from(source, destination, non_blocking);
    }
    const Tensor staged = at::empty(source.sizes(), source.options());
    staged.is_cpu() ? staged.copy_(source) : copy_from(source, staged, /*non_blocking=*/false);
    staged._set_conj(source.is_conj());
    staged._set_neg(source.is_neg());
    return copy_from(staged, destination, /*non_blocking=*/false);
  };
}

OPENREG_FAULT(copy_ignores_a_conjugate_destination) {
  parts.kernels.copy_from = OPENREG_COPY {
    return copy_from(source, destination.is_conj() ? without_lazy_bits(destination) : destination,
                     non_blocking);
  };
}

OPENREG_FAULT(clone_clears_the_conjugate_bit) {
  parts.boxed_kernels["clone"] = [](const c10::OperatorHandle& /*op*/, Stack* stack) {
    const auto format = torch::jit::pop(stack).toOptional<at::MemoryFormat>();
    const Tensor self = torch::jit::pop(stack).toTensor();
    stack->emplace_back(at::native::clone(self.is_conj() ? without_lazy_bits(self) : self, format));
  };
}

}  // namespace openreg::faults
