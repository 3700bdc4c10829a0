// Values for the arguments that are invalid when they are merely random.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include "harness/numerics/dtypes.h"
#include "harness/operators/generate/transforms.h"

namespace conform {
namespace {

using at::Tensor;

/// Near the identity, so that it is well conditioned and its determinant and powers stay in range. It is
/// Hermitian or triangular if `like` is.
Tensor matrix(const Tensor& drawn, const Tensor& like, at::Generator& generator) {
  const int64_t shorter = std::min(drawn.size(-1), drawn.size(-2));
  const int64_t longer = std::max(drawn.size(-1), drawn.size(-2));
  // A thin random matrix is well conditioned as it is.
  if (shorter * 8 < longer) {
    return drawn;
  }
  const double bound = 0.25 / std::sqrt(static_cast<double>(longer));
  Tensor values = at::empty(drawn.sizes(), drawn.dtype()).uniform_(-bound, bound, generator);
  if (like.dim() >= 2 && like.size(-1) == like.size(-2) && shorter == longer) {
    const bool is_hermitian = like.allclose(like.mH(), 1e-4, 1e-6);
    values = is_hermitian              ? values.add(values.mH()).div(2)
             : like.equal(like.tril()) ? values.tril()
             : like.equal(like.triu()) ? values.triu()
                                       : values;
  }
  const Tensor diagonal = values.diagonal(0, -2, -1);
  diagonal.copy_(at::empty(diagonal.sizes(), at::kFloat).uniform_(-0.25, 0.25, generator).exp());
  return packed(values);
}

/// As LAPACK gives them: each row is exchanged with itself or a later one, counted from one.
Tensor pivots(const Tensor& drawn, at::Generator& generator) {
  const Tensor rows = at::arange(1, drawn.size(-1) + 1);
  return at::empty(drawn.sizes(), at::kLong)
      .random_(0, 3, generator)
      .add_(rows)
      .clamp_max_(drawn.size(-1))
      .to(drawn.dtype());
}

/// Whole slices of `like`, drawn along the dimensions that differ. One seed draws the same ones of each
/// tensor.
Tensor slices(const Tensor& drawn, Tensor like, uint64_t seed) {
  for (int64_t dimension = 0; dimension < like.dim(); ++dimension) {
    if (like.size(dimension) != drawn.size(dimension)) {
      const Tensor chosen = at::empty({drawn.size(dimension)}, at::kLong)
                                .random_(0, like.size(dimension), at::detail::createCPUGenerator(seed));
      like = like.index_select(dimension, chosen);
    }
  }
  return like;
}

bool has_other_sizes(const Call& call, const Call& before) {
  return std::ranges::any_of(call.slots(), [&](const Slot& slot) {
    return call.tensor(slot).sizes() != before.tensor(slot).sizes();
  });
}

}  // namespace

bool restore_structure(Call& call, const Call& before, const Policy& policy, uint64_t seed) {
  if (policy.follows_forward) {
    return follow_forward(call, seed) && has_other_sizes(call, before);
  }
  at::Generator generator = at::detail::createCPUGenerator(seed);
  for (const Slot& slot : policy.fills.empty() ? std::vector<Slot>() : call.slots()) {
    const auto fill = policy.fills.find(call.parameter(slot.argument).name());
    const Tensor drawn = call.tensor(slot);
    if (fill == policy.fills.end()) {
      continue;
    }
    if (fill->second == "absent" || (fill->second == "slices" && drawn.dim() != before.tensor(slot).dim()) ||
        (fill->second == "matrix" && !is_inexact(drawn.scalar_type()))) {
      return false;
    }
    if (drawn.is_same(before.tensor(slot)) || drawn.dim() < (fill->second == "matrix" ? 2 : 1)) {
      continue;
    }
    call.replace(slot, fill->second == "matrix"   ? matrix(drawn, before.tensor(slot), generator)
                       : fill->second == "pivots" ? pivots(drawn, generator)
                       : fill->second == "slices" ? slices(drawn, before.tensor(slot), seed)
                                                  : std::get<0>(drawn.sort()));
  }
  return true;
}

}  // namespace conform
