// Matrix products and convolutions, summed from the last term to the first.

#include <ATen/OpMathType.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>

#include "reference_backend/faults/reduced/computes_otherwise.h"
#include "reference_backend/integration/arithmetic.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"

namespace openreg::faults {
namespace {

/// Of two matrices, or two batches of them.
Tensor product(const Tensor& left, const Tensor& right) {
  Dims sizes = left.sizes().vec();
  sizes.back() = right.size(-1);
  Tensor total = left.new_zeros(sizes);
  // Term by term, unless that would take minutes.
  const int64_t block = 1 + (left.size(-1) / 20'000);
  for (int64_t end = left.size(-1); end > 0; end -= block) {
    const int64_t start = std::max<int64_t>(end - block, 0);
    total.add_(block == 1 ? left.slice(-1, start, end).mul(right.slice(-2, start, end))
                          : left.slice(-1, start, end).matmul(right.slice(-2, start, end)));
  }
  return total;
}

/// beta * self + alpha * terms, where a factor of zero hides its operand.
Results add_scaled(HostCall& call, const Tensor& terms) {
  const at::Scalar alpha = call["alpha"].toScalar();
  const at::Scalar beta = call["beta"].toScalar();
  if (alpha.equal(0)) {
    return {};
  }
  return {beta.equal(0) ? terms.mul(alpha) : terms.mul(alpha).add(call.tensor("self"), beta)};
}

// Queued, as the reference's is, so that work on streams can still overlap.
Tensor& queue_mm(const Tensor& self, const Tensor& other, Tensor& out) {
  mm_out(self, other, out);
  if (is_float_array(out) && self.numel() > 0 && !out.is_alias_of(self) && !out.is_alias_of(other)) {
    launch(current_stream(out.device()),
           [left = readable_alias(self), right = readable_alias(other), result = writable_alias(out)] {
             const at::ScalarType dtype = at::toOpMathType(result.scalar_type());
             result.copy_(product(left.to(dtype), right.to(dtype)));
           });
  }
  return out;
}

/// Takes one input channel of each group at a time, and the bias last.
Results convolve(HostCall& call) {
  const Tensor input = call.tensor("input");
  const Tensor weight = call.tensor("weight");
  const bool transposed = call["transposed"].toBool();
  const int64_t groups = call["groups"].toInt();
  const int64_t depth = input.size(1) / groups;
  if (constexpr int64_t most_channels = 5000; depth > most_channels) {
    return {};
  }
  Tensor total;
  for (int64_t channel = depth - 1; channel >= 0; --channel) {
    // In row order, since oneDNN crashes on some channels-last inputs.
    const Tensor term = at::convolution(
        input.slice(1, channel, std::nullopt, depth).clone(at::MemoryFormat::Contiguous),
        weight.slice(transposed ? 0 : 1, channel, std::nullopt, depth).clone(at::MemoryFormat::Contiguous),
        channel == 0 ? call.tensor("bias") : Tensor(), call["stride"].toIntVector(),
        call["padding"].toIntVector(), call["dilation"].toIntVector(), transposed,
        call["output_padding"].toIntVector(), groups);
    total = total.defined() ? total.add(term) : term;
  }
  return {total};
}

/// Takes the batch in reverse.
Results convolve_backward(HostCall& call) {
  const Tensor upstream = call.tensor("grad_output");
  const auto [input, weight, bias] = at::convolution_backward(
      upstream.flip(0).contiguous(), call.tensor("input").flip(0).clone(at::MemoryFormat::Contiguous),
      call.tensor("weight").clone(at::MemoryFormat::Contiguous), std::nullopt, call["stride"].toIntVector(),
      call["padding"].toIntVector(), call["dilation"].toIntVector(), call["transposed"].toBool(),
      call["output_padding"].toIntVector(), call["groups"].toInt(), {true, true, false});
  return {input.flip(0), weight, backward_sum(upstream.flatten(2), {0, 2})};
}

}  // namespace

void multiply_otherwise(Parts& parts) {
  parts.kernels.mm_out = queue_mm;
  recompute(parts, {"bmm.out"},
            [](HostCall& call) -> Results { return {product(call.tensor("self"), call.tensor("mat2"))}; });
  recompute(parts, {"addmm.out"}, [](HostCall& call) {
    return add_scaled(call, product(call.tensor("mat1"), call.tensor("mat2")));
  });
  recompute(parts, {"baddbmm.out"}, [](HostCall& call) {
    return add_scaled(call, product(call.tensor("batch1"), call.tensor("batch2")));
  });
  recompute(parts, {"addbmm"}, [](HostCall& call) {
    return add_scaled(
        call, product(call.tensor("batch1").transpose(0, 1).flatten(1), call.tensor("batch2").flatten(0, 1)));
  });
  recompute(parts, {"addmv.out"}, [](HostCall& call) {
    if (call.tensor("mat").numel() == 0) {
      return Results();
    }
    return add_scaled(call, product(call.tensor("mat"), call.tensor("vec").unsqueeze(1)).squeeze(1));
  });
  recompute(parts, {"dot"}, [](HostCall& call) -> Results {
    return {backward_sum(call.tensor("self").mul(call.tensor("tensor")), {})};
  });
  recompute(parts, {"convolution_overrideable"}, convolve);
  recompute(parts, {"convolution_backward_overrideable"}, convolve_backward);
}

}  // namespace openreg::faults
