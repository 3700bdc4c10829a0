// Where several answers are right, gives one that the CPU does not: ties, windows and signs.

#include "reference_backend/faults/reduced/computes_otherwise.h"

namespace openreg::faults {
namespace {

bool has_choice(const Tensor& self) { return self.dim() > 0 && self.numel() > 0; }

/// Sorts with equal elements in the reverse of their order, and gives the first of them.
void give_sorted(Invocation& call, bool descending, bool reversed) {
  const Tensor self = call.host("self");
  const Tensor result = call.result().toTensor();
  if (!has_choice(self)) {
    return;
  }
  const int64_t dim = call["dim"].toInt();
  const Tensor from_end = self.flip(dim).argsort(/*stable=*/true, dim, descending);
  const Tensor first = from_end.neg().add(self.size(dim) - 1).slice(dim, 0, result.size(dim));
  const Tensor indices = reversed ? first.flip(dim) : first;
  call.overwrite(self.gather(dim, indices));
  call.overwrite(indices, 1);
}

/// Points each index at the last element that equals its value, or at the first if it pointed at the last.
void move_indices(Invocation& call, const Tensor& self) {
  // PyTorch's gradient of cumprod finds the first zero with the max of a mask.
  if (!has_choice(self) || self.scalar_type() == at::kBool) {
    return;
  }
  const int64_t dim = call["dim"].toInt();
  const Tensor rows = self.movedim(dim, -1).reshape({-1, self.size(dim)});
  const Tensor values = call.host_result().reshape({-1, 1});
  const Tensor indices = call.host_result(1);
  const Tensor equal = rows.eq(values).logical_or(rows.isnan().logical_and(values.isnan())).to(at::kByte);
  const Tensor first = equal.argmax(1).view(indices.sizes());
  const Tensor last = equal.flip(1).argmax(1).neg().add(rows.size(1) - 1).view(indices.sizes());
  call.overwrite(first.where(indices.eq(last), last), 1);
}

/// Of the values that are most frequent, the CPU takes the least.
void take_greatest_mode(Invocation& call) {
  const Tensor self = call.host("self");
  call.run();
  if (has_choice(self) && self.scalar_type() != at::kBool && !self.isnan().any().item<bool>()) {
    const auto mirror = [](const Tensor& x) { return x.is_floating_point() ? x.neg() : x.bitwise_not(); };
    call.overwrite(mirror(std::get<0>(mirror(self).mode(call["dim"].toInt(), call["keepdim"].toBool()))));
  }
  move_indices(call, self);
}

/// Pools the transposed image, so that each window is walked by columns.
Results pool_by_columns(HostCall& call) {
  const Tensor self = call.tensor("self");
  call["self"] = self.mT().contiguous();
  for (const char* name : {"kernel_size", "stride", "padding", "dilation", "output_size"}) {
    if (Dims values = call.has(name) ? call[name].toIntVector() : Dims(); values.size() > 1) {
      std::swap(values[values.size() - 2], values.back());
      call[name] = values;
    }
  }
  Results results = call.run();
  if (results.size() > 1) {
    const int64_t height = self.size(-2);
    const int64_t width = self.size(-1);
    const Tensor in_plane = results[1].remainder(height * width);
    const Tensor row = in_plane.remainder(height);
    results[1] = results[1].sub(in_plane).add(row.mul(width)).add(in_plane.floor_divide(height));
  }
  for (Tensor& result : results) {
    result = result.mT();
  }
  return results;
}

/// Negates every other column (dim -1) or row (dim -2) of a result, unless it was not asked for.
void negate_alternate(Invocation& call, size_t index, int64_t dim) {
  if (const Tensor matrix = call.host_result(index); matrix.dim() >= 2) {
    matrix.slice(dim, 0, std::nullopt, 2).neg_();
    call.overwrite(matrix, index);
  }
}

void flip_signs(Parts& parts) {
  for (const char* name : {"_linalg_svd", "_linalg_svd.U"}) {
    around(parts, name, [](Invocation& call) {
      negate_alternate(call, 0, -1);
      negate_alternate(call, 2, -2);
    });
  }
  for (const char* name : {"linalg_qr", "linalg_qr.out"}) {
    around(parts, name, [](Invocation& call) {
      negate_alternate(call, 0, -1);
      negate_alternate(call, 1, -2);
    });
  }
  for (const char* name : {"_linalg_eigh.eigenvalues", "linalg_eig", "linalg_eig.out"}) {
    around(parts, name, [](Invocation& call) { negate_alternate(call, 1, -1); });
  }
}

}  // namespace

void choose_otherwise(Parts& parts) {
  around(parts, "sort.values_stable", [](Invocation& call) {
    if (!call["stable"].toOptional<bool>().value_or(false)) {
      give_sorted(call, call["descending"].toBool(), /*reversed=*/false);
    }
  });
  around(parts, "topk.values", [](Invocation& call) {
    give_sorted(call, call["largest"].toBool(), /*reversed=*/!call["sorted"].toBool());
  });
  // Not argmax and argmin, which promise the first.
  for (const char* name :
       {"max.dim_max", "min.dim_min", "kthvalue.values", "median.dim_values", "nanmedian.dim_values"}) {
    around(parts, name, [](Invocation& call) { move_indices(call, call.host("self")); });
  }
  around(parts, "mode", take_greatest_mode);
  recompute(parts,
            {"max_pool2d_with_indices.out", "max_pool3d_with_indices", "adaptive_max_pool2d.out",
             "adaptive_max_pool3d.out", "avg_pool2d.out", "avg_pool3d.out", "_adaptive_avg_pool2d",
             "_adaptive_avg_pool3d"},
            pool_by_columns);
  flip_signs(parts);
}

}  // namespace openreg::faults
