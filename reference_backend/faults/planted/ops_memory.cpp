// Kernels that read or write the wrong bytes: layouts, destinations, aliases and devices.

#include <ATen/ops/diagonal_native.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {
namespace {

// PyTorch resolves the bit before any kernel sees it, unless a backend claims to handle it.
void ceil_of_negative_view(const c10::OperatorHandle& op, Stack* stack) {
  const Tensor self = stack->back().toTensor();
  stack->back() = self.is_privateuseone() ? self._neg_view() : self.resolve_neg();
  op.callBoxed(stack);
}

}  // namespace

OPENREG_FAULT(atan2_ignores_the_second_strides) { take_as_packed(parts, "atan2.out", "other"); }

OPENREG_FAULT(gather_ignores_the_index_strides) { take_as_packed(parts, "gather.out", "index"); }

OPENREG_FAULT(hardsigmoid_backward_ignores_upstream_strides) {
  take_as_packed(parts, "hardsigmoid_backward.grad_input", "grad_output");
}

OPENREG_FAULT(erf_ignores_the_offset) {
  around(parts, "erf.out",
         [](Invocation& call) { call["self"] = at_offset_zero(call.tensor("self")).clone(); });
}

OPENREG_FAULT(cat_ignores_the_third_offset) {
  around(parts, "cat.out", [](Invocation& call) {
    std::vector<Tensor> tensors = call["tensors"].toTensorVector();
    if (tensors.size() > 2) {
      tensors[2] = at_offset_zero(tensors[2]);
      call["tensors"] = tensors;
    }
  });
}

OPENREG_FAULT(maximum_walks_past_a_broadcast_input) {
  around(parts, "maximum.out", [](Invocation& call) {
    const Tensor other = call.tensor("other");
    for (int64_t dim = 0; dim < other.dim(); ++dim) {
      if (other.stride(dim) == 0 && other.size(dim) > 1) {
        const Tensor read = other.contiguous();
        read.slice(dim, 1).zero_();
        call["other"] = read;
      }
    }
  });
}

OPENREG_FAULT(avg_pool_reads_channels_last_as_planes) {
  around(parts, "avg_pool2d.out", [](Invocation& call) {
    if (const Tensor self = call.tensor("self"); self.is_contiguous(at::MemoryFormat::ChannelsLast)) {
      call["self"] = as_packed(self);
    }
  });
}

OPENREG_FAULT(bmm_ignores_the_leading_dimension) {
  around(parts, "bmm.out", [](Invocation& call) {
    if (const Tensor right = call.tensor("mat2"); right.stride(2) == 1 && right.stride(1) > right.size(2)) {
      call["mat2"] = as_packed(right);
    }
  });
}

OPENREG_FAULT(ceil_ignores_the_negative_bit) {
  static auto* const library =
      new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::Negative, __FILE__, __LINE__);
  library->impl("ceil", torch::CppFunction::makeFromBoxedFunction<ceil_of_negative_view>());
}

OPENREG_FAULT(hardtanh_in_place_misses_strided_views) {
  around(parts, "hardtanh_", [](Invocation& call) {
    if (const Tensor self = call.tensor("self"); !self.is_non_overlapping_and_dense()) {
      call["self"] = self.contiguous();
      call.result() = self;
    }
  });
}

OPENREG_FAULT(cos_writes_out_as_packed) {
  around(parts, "cos.out", [](Invocation& call) {
    const Tensor out = call.tensor("out");
    if (!out.is_non_overlapping_and_dense() && out.sizes() == call.tensor("self").sizes()) {
      call["out"] = as_packed(out);
      call.result() = out;
    }
  });
}

OPENREG_FAULT(sqrt_resizes_only_an_empty_out) {
  around(parts, "sqrt.out", [](Invocation& call) {
    const Tensor out = call.tensor("out");
    if (out.numel() > 0 && out.sizes() != call.tensor("self").sizes()) {
      call["out"] = out.new_empty({0});
      call.result() = out;
    }
  });
}

OPENREG_FAULT(exp2_writes_past_the_end) {
  around(parts, "exp2.out", [](Invocation& call) {
    const Tensor out = call.result().toTensor();
    const int64_t end = out.storage_offset() + out.numel();
    const auto room = static_cast<int64_t>(out.storage().nbytes() / out.element_size());
    if (out.is_contiguous() && out.numel() % 8 != 0 && end < room) {
      out.as_strided({1}, {1}, end).fill_(1);
    }
  });
}

OPENREG_FAULT(lerp_uses_out_as_scratch) {
  around(parts, "lerp.Scalar_out", [](Invocation& call) {
    if (const Tensor out = call.tensor("out"); out.is_alias_of(call.tensor("self"))) {
      out.copy_(call.tensor("end"));
    }
  });
}

OPENREG_FAULT(log_softmax_shifts_its_input) {
  around(parts, "_log_softmax.out", [](Invocation& call) {
    call.run();
    const Tensor self = call.tensor("self");
    if (is_float_array(self) && self.is_contiguous() && !self.is_alias_of(call.tensor("out"))) {
      const Tensor values = call.host("self");
      copy_from(values.sub(values.amax(call["dim"].toInt(), /*keepdim=*/true)), self, /*non_blocking=*/false);
    }
  });
}

OPENREG_FAULT(repeat_once_returns_its_input) {
  around(parts, "repeat", [](Invocation& call) {
    if (const Tensor self = call.tensor("self"); call.result().toTensor().sizes() == self.sizes()) {
      call.result() = self.alias();
    }
  });
}

OPENREG_FAULT(diagonal_returns_a_copy) {
  parts.boxed_kernels["diagonal"] = [](const c10::OperatorHandle& /*op*/, Stack* stack) {
    const auto given = torch::jit::pop(*stack, 4);
    stack->emplace_back(
        at::native::diagonal(given[0].toTensor(), given[1].toInt(), given[2].toInt(), given[3].toInt())
            .clone());
  };
}

OPENREG_FAULT(batch_norm_loses_the_running_variance) {
  around(parts, "native_batch_norm", [](Invocation& call) {
    if (const Tensor variance = call.tensor("running_var"); variance.defined()) {
      call["running_var"] = variance.clone();
    }
  });
}

OPENREG_FAULT(tril_leaves_its_device_current) {
  around(parts, "tril", [](Invocation& call) { installed().guard->setDevice(call.tensor("self").device()); });
}

OPENREG_FAULT(flip_allocates_on_the_current_device) {
  around(parts, "flip", [](Invocation& call) {
    const Tensor result = call.result().toTensor();
    call.result() = result.to(installed().guard->getDevice());
  });
}

OPENREG_FAULT(mm_makes_a_round_trip) {
  parts.boxed_kernels["mm"] = [](const c10::OperatorHandle& op, Stack* stack) {
    const c10::Device device = stack->back().toTensor().device();
    for (c10::IValue* matrix : {&argument(op, stack, "self"), &argument(op, stack, "mat2")}) {
      *matrix = matrix->toTensor().cpu();
    }
    op.callBoxed(stack);
    stack->back() = stack->back().toTensor().to(device);
  };
}

}  // namespace openreg::faults
