// Reductions, scans, normalisations and losses, one element at a time.

#include <ATen/WrapDimUtils.h>
#include <ATen/core/Reduction.h>

#include <cmath>
#include <numeric>

#include "reference_backend/faults/reduced/computes_otherwise.h"

namespace openreg::faults {
namespace {

/// The CPU's own scans would accumulate float32 in float64.
template <typename Combine>
Tensor scan(const Tensor& values, int64_t dim, Combine combine) {
  const Tensor rows = values.movedim(dim, -1).clone(at::MemoryFormat::Contiguous);
  const int64_t length = rows.size(-1);
  const auto scan_rows = [&](auto* data) {
    for (auto* row = data; row != data + rows.numel(); row += length) {
      std::partial_sum(row, row + length, row, combine);
    }
  };
  if (rows.scalar_type() == at::kFloat) {
    scan_rows(rows.data_ptr<float>());
  } else {
    scan_rows(rows.data_ptr<double>());
  }
  return rows.movedim(-1, dim);
}

Dims range(int64_t first, int64_t bound) {
  Dims dims(bound - first);
  std::iota(dims.begin(), dims.end(), first);
  return dims;
}

template <typename Combine>
Tensor fold_backward(const Tensor& values, Dims dims, Combine combine) {
  if (dims.empty()) {
    dims = range(0, values.dim());
  }
  Dims kept = values.sizes().vec();
  for (const int64_t dim : dims) {
    kept[at::maybe_wrap_dim(dim, values.dim())] = 1;
  }
  const int64_t first = values.dim() - std::ssize(dims);
  const Tensor rows = values.movedim(dims, range(first, values.dim())).flatten(first);
  return scan(rows.flip(-1), -1, combine).select(-1, -1).reshape(kept);
}

Dims dims_of(HostCall& call) {
  if (!call.has("dim") || call["dim"].isNone()) {
    return {};
  }
  return call["dim"].isInt() ? Dims{call["dim"].toInt()} : call["dim"].toIntVector();
}

Tensor mean(const Tensor& values, const Dims& dims, double correction = 0) {
  const Tensor total = backward_sum(values, dims);
  const int64_t count = values.numel() / total.numel();
  return total.div(std::max(0.0, static_cast<double>(count) - correction));
}

struct Moments {
  Tensor mean;
  Tensor variance;
};

Moments moments(const Tensor& values, const Dims& dims, double correction = 0) {
  const Tensor centre = mean(values, dims);
  return {.mean = centre, .variance = mean(values.sub(centre).square(), dims, correction)};
}

/// As var_mean, or std_mean, and cut to the number of results that the operator has.
Recomputation spread(bool root, size_t results) {
  return [=](HostCall& call) {
    const double correction = call["correction"].isNone() ? 1 : call["correction"].toScalar().toDouble();
    const auto [centre, variance] = moments(call.tensor("self"), dims_of(call), correction);
    Results both = {root ? variance.sqrt() : variance, centre};
    both.resize(results);
    return both;
  };
}

Results norm(HostCall& call) {
  const double order = call["ord"].toScalar().toDouble();
  if (order == 0 || std::isinf(order)) {
    return {};
  }
  return {backward_sum(call.tensor("self").abs().pow(order), dims_of(call)).pow(1 / order)};
}

Tensor below_maximum(HostCall& call) {
  const Tensor self = call.tensor("self");
  return self.sub(self.amax(dims_of(call), /*keepdim=*/true));
}

void add_softmax(Parts& parts) {
  recompute(parts, {"_softmax.out"}, [](HostCall& call) -> Results {
    const Tensor powers = below_maximum(call).exp();
    return {powers.mul(backward_sum(powers, dims_of(call)).reciprocal())};
  });
  recompute(parts, {"_log_softmax.out"}, [](HostCall& call) -> Results {
    const Tensor shifted = below_maximum(call);
    return {shifted.sub(backward_sum(shifted.exp(), dims_of(call)).log())};
  });
  recompute(parts, {"_softmax_backward_data.out"}, [](HostCall& call) -> Results {
    const Tensor weighted = call.tensor("grad_output").mul(call.tensor("output"));
    return {weighted.sub(call.tensor("output").mul(backward_sum(weighted, dims_of(call))))};
  });
  recompute(parts, {"_log_softmax_backward_data.out"}, [](HostCall& call) -> Results {
    const Tensor upstream = call.tensor("grad_output");
    return {upstream.sub(call.tensor("output").exp().mul(backward_sum(upstream, dims_of(call))))};
  });
}

/// Normalises `values` over `dims`, and applies the weight and bias in `affine_sizes`. Gives the result, the
/// mean and the inverse deviation.
Results normalize(HostCall& call, const Tensor& values, const Dims& dims, at::IntArrayRef affine_sizes) {
  const auto [centre, variance] = moments(values, dims);
  const Tensor scale = variance.add(call["eps"].toDouble()).rsqrt();
  Tensor result = values.sub(centre).mul(scale);
  if (const Tensor weight = call.tensor("weight"); weight.defined()) {
    result = result.mul(weight.reshape(affine_sizes));
  }
  if (const Tensor bias = call.tensor("bias"); bias.defined()) {
    result = result.add(bias.reshape(affine_sizes));
  }
  return {result, centre, scale};
}

void add_normalisations(Parts& parts) {
  recompute(parts, {"native_layer_norm"}, [](HostCall& call) {
    const Tensor input = call.tensor("input");
    const Dims sizes = call["normalized_shape"].toIntVector();
    return normalize(call, input, range(input.dim() - std::ssize(sizes), input.dim()), sizes);
  });
  recompute(parts, {"native_group_norm"}, [](HostCall& call) {
    const int64_t groups = call["group"].toInt();
    const Tensor grouped = call.tensor("input").reshape({call["N"].toInt(), groups, -1, call["HxW"].toInt()});
    return normalize(call, grouped, {2, 3}, {groups, -1, 1});
  });
  recompute(parts, {"native_batch_norm"}, [](HostCall& call) {
    const Tensor input = call.tensor("input");
    return call["training"].toBool()
               ? normalize(call, input.reshape({input.size(0), input.size(1), -1}), {0, 2}, {-1, 1})
               : Results();
  });
}

/// Takes the terms from the CPU's kernel, and reduces them. `weight` gives what a mean divides by.
Results reduce_loss(HostCall& call, Tensor (*weight)(HostCall&, const Tensor& terms)) {
  const int64_t reduction = call["reduction"].toInt();
  call["reduction"] = static_cast<int64_t>(at::Reduction::None);
  const Tensor terms = call.run().front();
  if (reduction == at::Reduction::None) {
    return {terms};
  }
  if (terms.numel() == 0) {
    return {};
  }
  const Tensor total = backward_sum(terms.flatten(), {});
  return {reduction == at::Reduction::Mean ? total.div(weight(call, terms)) : total};
}

Tensor count_terms(HostCall& /*call*/, const Tensor& terms) { return terms.new_full({}, terms.numel()); }

Tensor weigh_targets(HostCall& call, const Tensor& /*terms*/) {
  call["self"] = call.tensor("self").clone().fill_(-1);
  return backward_sum(call.run().front().flatten(), {});
}

}  // namespace

Tensor backward_sum(const Tensor& values, const Dims& dims) {
  return fold_backward(values, dims, std::plus<>());
}

void reduce_otherwise(Parts& parts) {
  recompute(parts, {"sum.IntList_out"},
            [](HostCall& call) -> Results { return {backward_sum(call.tensor("self"), dims_of(call))}; });
  recompute(parts, {"nansum"}, [](HostCall& call) -> Results {
    const Tensor self = call.tensor("self");
    return {backward_sum(self.masked_fill(self.isnan(), 0), dims_of(call))};
  });
  recompute(parts, {"mean.out"},
            [](HostCall& call) -> Results { return {mean(call.tensor("self"), dims_of(call))}; });
  recompute(parts, {"prod", "prod.int_out"}, [](HostCall& call) -> Results {
    return {fold_backward(call.tensor("self"), dims_of(call), std::multiplies<>())};
  });
  recompute(parts, {"var.correction", "var.correction_out"}, spread(/*root=*/false, 1));
  recompute(parts, {"std.correction", "std.correction_out"}, spread(/*root=*/true, 1));
  recompute(parts, {"var_mean.correction"}, spread(/*root=*/false, 2));
  recompute(parts, {"std_mean.correction"}, spread(/*root=*/true, 2));
  recompute(parts, {"linalg_vector_norm.out"}, norm);
  recompute(parts, {"cumsum.out"}, [](HostCall& call) -> Results {
    return {scan(call.tensor("self"), call["dim"].toInt(), std::plus<>())};
  });
  recompute(parts, {"cumprod.out"}, [](HostCall& call) -> Results {
    return {scan(call.tensor("self"), call["dim"].toInt(), std::multiplies<>())};
  });
  add_softmax(parts);
  add_normalisations(parts);
  recompute(parts, {"mse_loss", "smooth_l1_loss", "huber_loss", "binary_cross_entropy"},
            [](HostCall& call) { return reduce_loss(call, count_terms); });
  recompute(parts, {"nll_loss_forward", "nll_loss2d_forward"},
            [](HostCall& call) { return reduce_loss(call, weigh_targets); });
}

}  // namespace openreg::faults
