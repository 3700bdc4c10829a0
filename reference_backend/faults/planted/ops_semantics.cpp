// Kernels that compute something other than what their arguments ask for.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/Reduction.h>

#include <atomic>

#include "reference_backend/faults/invocation.h"
#include "reference_backend/integration/random.h"

namespace openreg::faults {

OPENREG_FAULT(index_add_ignores_alpha) { fix_argument(parts, "index_add.out", "alpha", 1); }

OPENREG_FAULT(any_ignores_keepdim) { fix_argument(parts, "any.dim", "keepdim", false); }

OPENREG_FAULT(group_norm_ignores_eps) { fix_argument(parts, "native_group_norm", "eps", 1e-5); }

OPENREG_FAULT(max_pool_ignores_ceil_mode) {
  fix_argument(parts, "max_pool2d_with_indices", "ceil_mode", false);
}

OPENREG_FAULT(searchsorted_ignores_right) { fix_argument(parts, "searchsorted.Tensor", "right", false); }

OPENREG_FAULT(cholesky_ignores_upper) { fix_argument(parts, "linalg_cholesky_ex.L", "upper", false); }

OPENREG_FAULT(fused_adam_ignores_maximize) { fix_argument(parts, "_fused_adam_", "maximize", false); }

OPENREG_FAULT(avg_pool3d_always_counts_padding) {
  fix_argument(parts, "avg_pool3d.out", "count_include_pad", true);
}

OPENREG_FAULT(leaky_relu_backward_ignores_the_slope) {
  fix_argument(parts, "leaky_relu_backward.grad_input", "negative_slope", 0.01);
}

OPENREG_FAULT(embedding_backward_trains_the_padding) {
  fix_argument(parts, "embedding_dense_backward", "padding_idx", -1);
}

OPENREG_FAULT(convolution_dilates_all_axes_alike) {
  around(parts, "convolution_overrideable", [](Invocation& call) {
    const std::vector<int64_t> dilation = call["dilation"].toIntVector();
    call["dilation"] = std::vector<int64_t>(dilation.size(), dilation.front());
  });
}

OPENREG_FAULT(nll_loss_averages_over_ignored_targets) {
  around(parts, "nll_loss_forward.output", [](Invocation& call) {
    if (call["reduction"].toInt() == at::Reduction::Mean && !call.tensor("weight").defined()) {
      call.overwrite(call.host_result().mul(call.host_result(1).div(call.tensor("target").numel())));
    }
  });
}

OPENREG_FAULT(baddbmm_multiplies_by_a_zero_beta) {
  around(parts, "baddbmm.out", [](Invocation& call) {
    if (call["beta"].toScalar().equal(0)) {
      const Tensor zeros = call.host("self").mul(0);
      call.overwrite(call.host_result().add(zeros));
    }
  });
}

OPENREG_FAULT(stable_sort_reverses_when_descending) {
  around(parts, "sort.values_stable", [](Invocation& call) {
    if (call["descending"].toBool()) {
      call["descending"] = false;
      for (const size_t index : {0, 1}) {
        call.overwrite(call.host_result(index).flip(call["dim"].toInt()), index);
      }
    }
  });
}

OPENREG_FAULT(topk_sorts_values_without_their_indices) {
  around(parts, "topk.values", [](Invocation& call) {
    call.overwrite(std::get<0>(call.host_result(1).sort(call["dim"].toInt())), 1);
  });
}

OPENREG_FAULT(floor_divide_truncates_integers) {
  around(parts, "floor_divide", [](Invocation& call) {
    if (call.result().toTensor().scalar_type() == at::kLong) {
      call.overwrite(call.host("self").div(call.host("other"), "trunc"));
    }
  });
}

OPENREG_FAULT(foreach_addcdiv_takes_the_first_scalar) {
  around(parts, "_foreach_addcdiv_.ScalarList", [](Invocation& call) {
    const c10::impl::GenericList scalars = call["scalars"].toList().copy();
    for (size_t i = 1; i < scalars.size(); ++i) {
      scalars.set(i, scalars.get(0));
    }
    call["scalars"] = scalars;
  });
}

OPENREG_FAULT(svd_flips_only_the_left_vectors) {
  around(parts, "_linalg_svd.U", [](Invocation& call) { call.overwrite(call.host_result().neg()); });
}

// The product stays right, so only a check of Q itself can tell.
OPENREG_FAULT(qr_does_not_normalize) {
  around(parts, "linalg_qr.out", [](Invocation& call) {
    call.overwrite(call.host_result().mul(2));
    call.overwrite(call.host_result(1).div(2), 1);
  });
}

OPENREG_FAULT(eigh_returns_vectors_as_rows) {
  around(parts, "_linalg_eigh.eigenvalues", [](Invocation& call) {
    if (call["compute_v"].toBool()) {
      call.overwrite(call.host_result(1).mT(), 1);
    }
  });
}

OPENREG_FAULT(uniform_ignores_its_lower_bound) {
  parts.kernels.uniform = [](Tensor& self, double from, double to,
                             std::optional<at::Generator> generator) -> Tensor& {
    return uniform(self, 0, to - from, std::move(generator));
  };
}

OPENREG_FAULT(exponential_takes_the_rate_as_a_scale) {
  around(parts, "exponential_", [](Invocation& call) { call["lambd"] = 1 / call["lambd"].toDouble(); });
}

OPENREG_FAULT(multinomial_ignores_the_size_of_weights) {
  around(parts, "multinomial", [](Invocation& call) { call["self"] = call.tensor("self").sign(); });
}

OPENREG_FAULT(bernoulli_cannot_be_seeded) {
  around(parts, "bernoulli_.float", [](Invocation& call) {
    static std::atomic<uint64_t> launches = 0;
    call.overwrite(
        call.host_result().bernoulli_(call["p"].toDouble(), at::detail::createCPUGenerator(++launches)));
  });
}

OPENREG_FAULT(vdot_accepts_unequal_lengths) {
  around(parts, "vdot", [](Invocation& call) {
    const Tensor self = call.tensor("self");
    const Tensor other = call.tensor("other");
    if (self.dim() == 1 && other.dim() == 1) {
      call["self"] = self.slice(0, 0, other.size(0));
      call["other"] = other.slice(0, 0, self.size(0));
    }
  });
}

}  // namespace openreg::faults
