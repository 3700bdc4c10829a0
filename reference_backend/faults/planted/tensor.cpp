#include <unistd.h>

#include <csignal>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/arithmetic.h"
#include "reference_backend/integration/factories.h"
#include "reference_backend/integration/quantized.h"

namespace openreg::faults {

OPENREG_FAULT(float64_upload_kills_the_process) {
  parts.kernels.copy_from = OPENREG_COPY {
    if (destination.scalar_type() == at::kDouble && !destination.is_cpu()) {
      std::raise(SIGFPE);
    }
    return copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(int64_upload_kills_the_process) {
  parts.kernels.copy_from = OPENREG_COPY {
    if (destination.scalar_type() == at::kLong && !destination.is_cpu()) {
      std::raise(SIGFPE);
    }
    return copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(float32_is_stored_as_half) {
  parts.kernels.empty = [](auto sizes, std::optional<at::ScalarType> dtype, auto... options) {
    return empty(sizes, dtype.value_or(at::kFloat) == at::kFloat ? at::kHalf : dtype, options...);
  };
}

OPENREG_FAULT(zero_byte_allocation_raises) {
  parts.kernels.empty = [](at::IntArrayRef sizes, auto... options) {
    TORCH_CHECK(sizes.size() < 3 || c10::multiply_integers(sizes) != 0, "openreg: invalid allocation size");
    return empty(sizes, options...);
  };
}

OPENREG_FAULT(empty_ignores_memory_format) {
  parts.kernels.empty = [](auto sizes, auto dtype, auto layout, auto device, auto pin, auto /*format*/) {
    return empty(sizes, dtype, layout, device, pin, std::nullopt);
  };
}

OPENREG_FAULT(empty_strided_packs_gaps) {
  parts.kernels.empty_strided = [](auto sizes, auto strides, auto... options) {
    const Tensor exact = empty_strided(sizes, strides, options...);
    return exact.is_non_overlapping_and_dense() ? exact : empty(sizes, options..., std::nullopt);
  };
}

OPENREG_FAULT(int16_storage_is_half_its_size) {
  parts.kernels.empty = [](auto... arguments) {
    Tensor tensor = empty(arguments...);
    if (tensor.scalar_type() == at::kShort && tensor.numel() > 1024) {
      tensor.storage().set_nbytes(tensor.numel());
    }
    return tensor;
  };
}

OPENREG_FAULT(negative_sizes_become_zero) {
  parts.kernels.empty = [](at::IntArrayRef sizes, auto... options) {
    std::vector<int64_t> clamped = sizes.vec();
    std::ranges::replace_if(clamped, [](int64_t size) { return size < 0; }, 0);
    return empty(clamped, options...);
  };
}

OPENREG_FAULT(shallow_copy_types_are_incompatible) {
  parts.kernels.has_compatible_shallow_copy_type = nullptr;
}

OPENREG_FAULT(quantize_ignores_zero_point) {
  parts.stubs.quantize = [](const Tensor& real, Tensor& quantized, double scale, int64_t /*zero_point*/) {
    quantize_kernel(real, quantized, scale, 0);
  };
}

OPENREG_FAULT(fill_goes_through_double) {
  parts.kernels.fill = [](Tensor& self, const at::Scalar& value) -> Tensor& {
    return fill(self, value.isIntegral(/*includeBool=*/false) ? at::Scalar(value.toDouble()) : value);
  };
}

OPENREG_FAULT(fill_writes_packed) {
  parts.kernels.fill = [](Tensor& self, const at::Scalar& value) -> Tensor& {
    Tensor packed = as_packed(self);
    fill(packed, value);
    return self;
  };
}

OPENREG_FAULT(item_ignores_offset) {
  parts.kernels.local_scalar_dense = [](const Tensor& self) {
    return local_scalar_dense(at_offset_zero(self));
  };
}

OPENREG_FAULT(all_skips_the_tail) {
  before(parts, "all.all_out", [](const c10::OperatorHandle& op, Stack* stack) {
    c10::IValue& self = argument(op, stack, "self");
    self = self.toTensor().dim() == 2 ? self.toTensor().slice(0, 0, -1) : self.toTensor();
  });
}

OPENREG_FAULT(add_remembers_its_first_scalar) {
  parts.kernels.add_out = [](const Tensor& self, const Tensor& other, const at::Scalar& alpha,
                             Tensor& out) -> Tensor& {
    thread_local std::map<std::vector<int64_t>, Tensor> constants;
    const bool cached = other.is_cpu() && self.dim() == 2;
    return add_out(self, cached ? constants.try_emplace(self.sizes().vec(), other).first->second : other,
                   alpha, out);
  };
}

OPENREG_FAULT(masked_select_pads_an_empty_result) {
  parts.boxed_kernels["masked_select"] = [](const c10::OperatorHandle& op, Stack* stack) {
    fall_back_to_cpu(op, stack);
    if (stack->back().toTensor().numel() == 0) {
      stack->back().toTensor().resize_({1});
    }
  };
}

OPENREG_FAULT(mul_dereferences_empty_tensors) {
  parts.kernels.mul_out = [](const Tensor& self, const Tensor& other, Tensor& out) -> Tensor& {
    if (self.numel() == 0) {
      std::raise(SIGSEGV);
    }
    return mul_out(self, other, out);
  };
}

OPENREG_FAULT(mm_casts_into_any_out) {
  parts.kernels.mm_out = [](const Tensor& self, const Tensor& other, Tensor& out) -> Tensor& {
    return out.dtype() == self.dtype() ? mm_out(self, other, out) : out.copy_(self.mm(other));
  };
}

OPENREG_FAULT(indices_wrap_around) {
  before(parts, "index.Tensor", [](const c10::OperatorHandle& op, Stack* stack) {
    const Tensor self = argument(op, stack, "self").toTensor();
    auto indices = argument(op, stack, "indices").toOptionalTensorList().copy();
    if (const std::optional<Tensor> first = indices.get(0); first && first->scalar_type() == at::kLong) {
      indices.set(0, first->remainder(self.size(0)));
    }
    argument(op, stack, "indices") = indices;
  });
}

OPENREG_FAULT(add_remembers_one_output_for_all_threads) {
  parts.kernels.add_out = [](const Tensor& self, const Tensor& other, const at::Scalar& alpha,
                             Tensor& out) -> Tensor& {
    static auto* const slot = new Tensor(out.new_empty({32}));
    const bool shared = gettid() != getpid() && out.sizes() == slot->sizes();
    add_out(self, other, alpha, shared ? *slot : out);
    return out;
  };
}

OPENREG_FAULT(offsets_wrap_at_32_bits) {
  parts.kernels.copy_from = OPENREG_COPY {
    const auto offset = static_cast<uint32_t>(destination.storage_offset());
    copy_from(source, destination.as_strided(destination.sizes(), destination.strides(), offset),
              non_blocking);
    return destination;
  };
}

OPENREG_FAULT(fill_counts_in_32_bits) {
  parts.kernels.fill = [](Tensor& self, const at::Scalar& value) -> Tensor& {
    Tensor counted = self.dim() == 1 ? self.slice(0, 0, static_cast<uint32_t>(self.numel())) : self;
    fill(counted, value);
    return self;
  };
}

}  // namespace openreg::faults
