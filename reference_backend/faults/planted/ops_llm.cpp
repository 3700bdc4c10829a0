// Faults in the kernels that only training and language models use.

#include <ATen/TensorOperators.h>
#include <ATen/ops/ones_like.h>

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {

OPENREG_FAULT(foreach_restarts_its_scalars_with_each_launch) {
  around(parts, "_foreach_mul.ScalarList", [](Invocation& call) {
    constexpr size_t per_launch = 96;
    const c10::impl::GenericList scalars = call["scalars"].toList().copy();
    for (size_t index = per_launch; index < scalars.size(); ++index) {
      scalars.set(index, scalars.get(index % per_launch));
    }
    call["scalars"] = scalars;
  });
}

OPENREG_FAULT(fused_sgd_steps_after_an_overflow) {
  around(parts, "_fused_sgd_", [](Invocation& call) { call["found_inf"] = c10::IValue(); });
}

OPENREG_FAULT(padding_backward_adds_to_what_out_held) {
  around(parts, "replication_pad2d_backward.grad_input", [](Invocation& call) {
    const Tensor held = call.host("grad_input");
    if (const Tensor gradient = call.host_result(); held.sizes() == gradient.sizes()) {
      call.overwrite(gradient + held);
    }
  });
}

OPENREG_FAULT(gathered_statistics_weigh_processes_alike) {
  around(parts, "batch_norm_gather_stats_with_counts", [](Invocation& call) {
    const Tensor counts = call.host("counts");
    call["counts"] = (at::ones_like(counts) * counts.mean()).to(call.tensor("counts").device());
  });
}

OPENREG_FAULT(widening_product_rounds_to_its_operands) {
  around(parts, "mm.dtype",
         [](Invocation& call) { call.overwrite(call.host_result().to(call.tensor("self").scalar_type())); });
}

OPENREG_FAULT(scaled_product_takes_the_first_row_scale) {
  around(parts, "_scaled_mm", [](Invocation& call) {
    const Tensor scales = call.tensor("scale_a");
    call["scale_a"] = scales.flatten()[0].expand(scales.sizes());
  });
}

OPENREG_FAULT(four_bit_packing_swaps_the_halves_of_a_byte) {
  around(parts, "_convert_weight_to_int4pack", [](Invocation& call) {
    const Tensor bytes = call.host("self");
    call["self"] =
        (bytes.bitwise_left_shift(4) | bytes.bitwise_right_shift(4)).to(call.tensor("self").device());
  });
}

OPENREG_FAULT(fused_attention_reads_128_features_of_a_head) {
  around(parts, "_scaled_dot_product_fused_attention_overrideable", [](Invocation& call) {
    const Tensor query = call.host("query");
    query.slice(-1, 128).zero_();
    call["query"] = query.to(call.tensor("query").device());
  });
}

OPENREG_FAULT(cast_to_float8_flushes_subnormals) {
  parts.kernels.copy_from = OPENREG_COPY {
    if (!is_within(source, destination) || destination.scalar_type() != at::kFloat8_e4m3fn ||
        source.scalar_type() != at::kFloat) {
      return copy_from(source, destination, non_blocking);
    }
    const Tensor values = source.cpu();
    return copy_from(values.where(values.abs().lt(0x1p-6).logical_not(), values * 0), destination,
                     non_blocking);
  };
}

OPENREG_FAULT(cast_to_float8_saturates_infinities) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool saturates = is_within(source, destination) && destination.scalar_type() == at::kFloat8_e5m2 &&
                           source.scalar_type() == at::kFloat;
    return copy_from(saturates ? source.cpu().clamp(-57344, 57344) : source, destination, non_blocking);
  };
}

}  // namespace openreg::faults
