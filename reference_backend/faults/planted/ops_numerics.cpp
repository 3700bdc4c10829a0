// Kernels that lose precision, or mishandle special values and dtypes.

#include <cmath>

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {
namespace {

using Formula = Tensor (*)(const Tensor& self, Invocation& call);

/// Computes the result for an input of one dtype by `formula`, on the host.
void compute(Parts& parts, const std::string& name, at::ScalarType dtype, Formula formula) {
  around(parts, name, [=](Invocation& call) {
    if (const Tensor self = call.tensor("self"); self.scalar_type() == dtype && is_float_array(self)) {
      const Tensor values = call.host("self");
      call.run();
      call.overwrite(formula(values, call));
    }
  });
}

/// Rounds the total to the tensor's dtype after each addition.
Tensor narrow_sum(const Tensor& values, int64_t dim) {
  Tensor total = values.select(dim, 0).clone();
  for (int64_t i = 1; i < values.size(dim); ++i) {
    total.add_(values.select(dim, i));
  }
  return total;
}

/// Rounds float32 values to the ten bits that a float16 has after the point, and keeps their range.
Tensor with_short_mantissa(const Tensor& values) {
  return values.contiguous().view(at::kInt).add(0x1000).bitwise_and(~0x1fff).view(at::kFloat);
}

/// The dimension of a reduction over exactly one.
std::optional<int64_t> only_dimension(Invocation& call) {
  const std::vector<int64_t> dims = call["dim"].isNone() ? std::vector<int64_t>() : call["dim"].toIntVector();
  return dims.size() == 1 ? std::optional(dims.front()) : std::nullopt;
}

}  // namespace

OPENREG_FAULT(sum_accumulates_in_float16) {
  compute(parts, "sum.IntList_out", at::kHalf, [](const Tensor& self, Invocation& call) {
    const Tensor right = call.host_result();
    const auto dim = only_dimension(call);
    return dim && right.scalar_type() == at::kHalf ? narrow_sum(self, *dim).reshape(right.sizes()) : right;
  });
}

OPENREG_FAULT(dot_accumulates_in_bfloat16) {
  compute(parts, "dot", at::kBFloat16,
          [](const Tensor& self, Invocation& call) { return narrow_sum(self.mul(call.host("tensor")), 0); });
}

OPENREG_FAULT(addmm_multiplies_float32_as_half) {
  around(parts, "addmm.out", [](Invocation& call) {
    for (const char* name : {"mat1", "mat2"}) {
      if (const Tensor matrix = call.tensor(name); matrix.scalar_type() == at::kFloat && matrix.numel() > 0) {
        call[name] = with_short_mantissa(call.host(name)).to(matrix.device());
      }
    }
  });
}

OPENREG_FAULT(rsqrt_is_a_hardware_estimate) {
  compute(parts, "rsqrt.out", at::kFloat,
          [](const Tensor& self, Invocation& /*call*/) { return with_short_mantissa(self.rsqrt()); });
}

OPENREG_FAULT(gelu_always_approximates) {
  around(parts, "gelu.out", [](Invocation& call) { call["approximate"] = "tanh"; });
}

OPENREG_FAULT(expm1_subtracts_one_from_exp) {
  compute(parts, "expm1.out", at::kFloat,
          [](const Tensor& self, Invocation& /*call*/) { return self.exp().sub(1); });
}

OPENREG_FAULT(variance_subtracts_squares) {
  compute(parts, "var.correction", at::kFloat, [](const Tensor& self, Invocation& call) {
    Tensor right = call.host_result();
    const auto dim = only_dimension(call);
    if (!dim || !call["correction"].isNone()) {
      return right;
    }
    const int64_t count = self.size(*dim);
    return self.square()
        .sum(*dim)
        .sub(self.sum(*dim).square().div(count))
        .div(count - 1)
        .reshape(right.sizes());
  });
}

OPENREG_FAULT(softmax_does_not_subtract_the_maximum) {
  compute(parts, "_softmax.out", at::kFloat, [](const Tensor& self, Invocation& call) {
    return self.exp().div(self.exp().sum(call["dim"].toInt(), /*keepdim=*/true));
  });
}

OPENREG_FAULT(tanh_overflows) {
  compute(parts, "tanh.out", at::kFloat, [](const Tensor& self, Invocation& /*call*/) {
    const Tensor grown = self.mul(2).expm1();
    return grown.div(grown.add(2)).where(self.isfinite(), self.tanh());
  });
}

OPENREG_FAULT(relu_turns_nan_into_zero) {
  compute(parts, "relu", at::kFloat,
          [](const Tensor& self, Invocation& /*call*/) { return self.relu().masked_fill(self.isnan(), 0); });
}

OPENREG_FAULT(logsumexp_of_infinity_is_nan) {
  around(parts, "logsumexp", [](Invocation& call) {
    const Tensor result = call.host_result();
    call.overwrite(result.masked_fill(result.eq(INFINITY), NAN));
  });
}

OPENREG_FAULT(copysign_takes_negative_zero_as_positive) {
  around(parts, "copysign.out", [](Invocation& call) {
    const Tensor other = call.tensor("other");
    call["other"] = other.masked_fill(other.eq(0), 0);
  });
}

OPENREG_FAULT(round_takes_halves_away_from_zero) {
  compute(parts, "round.out", at::kFloat, [](const Tensor& self, Invocation& /*call*/) {
    return self.add(self.sign().mul(0.5)).where(self.frac().abs().eq(0.5), self.round());
  });
}

OPENREG_FAULT(argmax_takes_the_last_tie) {
  compute(parts, "argmax.out", at::kFloat, [](const Tensor& self, Invocation& call) {
    if (call["dim"].isNone()) {
      return call.host_result();
    }
    const int64_t dim = call["dim"].toInt();
    return self.flip(dim).argmax(dim, call["keepdim"].toBool()).neg().add(self.size(dim) - 1);
  });
}

OPENREG_FAULT(remainder_takes_integers_through_double) {
  around(parts, "remainder.Tensor_out", [](Invocation& call) {
    if (const Tensor self = call.tensor("self"); self.scalar_type() == at::kLong) {
      call["self"] = call.host("self").to(at::kDouble).to(at::kLong).to(self.device());
    }
  });
}

OPENREG_FAULT(floor_truncates_bfloat16) {
  compute(parts, "floor.out", at::kBFloat16,
          [](const Tensor& self, Invocation& /*call*/) { return self.trunc(); });
}

OPENREG_FAULT(count_nonzero_returns_int32) {
  around(parts, "count_nonzero.dim_IntList", [](Invocation& call) {
    const Tensor counts = call.result().toTensor();
    call.result() = counts.to(at::kInt);
  });
}

OPENREG_FAULT(minimum_does_not_promote) {
  around(parts, "minimum", [](Invocation& call) {
    call["other"] = call.tensor("other").to(call.tensor("self").scalar_type());
  });
}

OPENREG_FAULT(less_than_reads_a_host_scalar_as_zero) {
  around(parts, "lt.Tensor_out", [](Invocation& call) {
    if (call.tensor("other").is_cpu()) {
      call["other"] = call.host("other").zero_();
    }
  });
}

OPENREG_FAULT(digamma_lacks_the_reflection) {
  compute(parts, "digamma.out", at::kFloat,
          [](const Tensor& self, Invocation& /*call*/) { return self.abs().digamma(); });
}

}  // namespace openreg::faults
