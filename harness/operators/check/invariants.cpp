#include "harness/operators/check/invariants.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/linalg_householder_product.h>
#include <ATen/ops/linalg_ldl_solve.h>
#include <ATen/ops/lu_unpack.h>
#include <ATen/ops/view_as_real.h>

namespace conform {
namespace {

using at::Tensor;
using Properties = std::vector<Property>;
using Results = std::vector<Tensor>;

Tensor first_argument(const Call& call) { return call.arguments.front().toTensor(); }
Tensor sorted(const Tensor& tensor, int64_t dim) { return std::get<0>(tensor.sort(dim)); }

bool flag(const Call& call, const char* name, bool otherwise) {
  const c10::IValue value = call.named(name);
  return value.isBool() ? value.toBool() : otherwise;
}

int64_t dim_of(const Call& call) {
  const c10::IValue dim = call.named("dim");
  return at::maybe_wrap_dim(dim.isInt() ? dim.toInt() : -1, first_argument(call).dim());
}

/// The indices in results[position], with the dimension that a reduction dropped.
Tensor kept_indices(const Call& call, const Results& results, size_t position) {
  const bool dropped = results[position].dim() < first_argument(call).dim();
  return dropped ? results[position].unsqueeze(dim_of(call)) : results[position];
}

Property picked(const Call& call, const Tensor& indices) {
  return {"the elements that the indices pick", first_argument(call).gather(dim_of(call), indices)};
}

Property distinct(const Call& call, const Tensor& indices) {
  return {"whether the indices are distinct", sorted(indices, dim_of(call)).diff(1, dim_of(call)).ne(0)};
}

Properties gathered(const Call& call, const Results& results) {
  const Tensor indices = kept_indices(call, results, 1);
  Properties all{{"the values", results[0]}, picked(call, indices)};
  if (!flag(call, "sorted", true)) {
    for (Property& property : all) {
      property.value = sorted(property.value, dim_of(call));
    }
  }
  if (call.op.schema().argumentIndexWithName("descending") ||
      call.op.schema().argumentIndexWithName("largest")) {
    all.push_back(distinct(call, indices));
  }
  return all;
}

Properties order(const Call& call, const Results& results) {
  const Tensor indices = kept_indices(call, results, 0);
  return {picked(call, indices), distinct(call, indices)};
}

Properties pooled(const Call& call, const Results& results) {
  const std::string& name = call.op.schema().name();
  const int64_t from = name.find("3d") != std::string::npos   ? -3
                       : name.find("2d") != std::string::npos ? -2
                                                              : -1;
  return {{"the values", results[0]},
          {"the elements that the indices pick",
           first_argument(call).flatten(from).gather(-1, results[1].flatten(from))}};
}

Properties mode(const Call& call, const Results& results) {
  const Tensor values = kept_indices(call, results, 0);
  return {
      {"how often the values occur", first_argument(call).eq(values).sum(dim_of(call))},
      {"whether the indices pick the values", picked(call, kept_indices(call, results, 1)).value.eq(values)}};
}

Properties unique(const Call& call, const Results& results) {
  if (flag(call, "sorted", true)) {
    return {};
  }
  const auto [values, order] = results[0].sort();
  Properties all{{"the values, sorted", values}};
  if (flag(call, "return_inverse", false)) {
    all.push_back({"the elements that the inverse picks", results[0].take(results[1])});
  }
  if (flag(call, "return_counts", false)) {
    all.push_back({"the counts", results[2].take(order)});
  }
  return all;
}

Property gram(const std::string& name, const Tensor& columns) {
  return {"the inner products of " + name, columns.mH().matmul(columns)};
}

Properties svd(const Call& call, const Results& results) {
  Properties all{{"the singular values", results[1]}};
  if (flag(call, "compute_uv", call.op.schema().name() != "aten::_linalg_svd")) {
    const Tensor right = call.op.schema().name() == "aten::svd" ? results[2] : results[2].mH();
    const int64_t rank = results[1].size(-1);
    all.push_back({"U S V^H", results[0]
                                  .narrow(-1, 0, rank)
                                  .mul(results[1].unsqueeze(-2))
                                  .matmul(right.narrow(-1, 0, rank).mH())});
    all.push_back(gram("U's columns", results[0]));
    all.push_back(gram("V's columns", right));
  }
  return all;
}

Properties eigh(const Call& call, const Results& results) {
  Properties all{{"the eigenvalues", results[0]}};
  if (flag(call, "compute_v", true)) {
    all.push_back({"V L V^H", results[1].mul(results[0].unsqueeze(-2)).matmul(results[1].mH())});
    all.push_back(gram("the eigenvectors", results[1]));
  }
  return all;
}

Properties eigenvalues(const Call& /*call*/, const Results& results) {
  return {{"the parts of the eigenvalues, sorted", sorted(at::view_as_real(results[0]), -2)}};
}

Properties eig(const Call& call, const Results& results) {
  Properties all = eigenvalues(call, results);
  // Added to A, so that the bound has A's scale.
  const Tensor matrix = first_argument(call).to(results[1].scalar_type());
  all.push_back(
      {"A + A V - V L", matrix.add(matrix.matmul(results[1])).sub(results[1].mul(results[0].unsqueeze(-2)))});
  all.push_back({"the eigenvectors' lengths", results[1].abs().square().sum(-2)});
  return all;
}

Properties qr(const Call& call, const Results& results) {
  // Of a wide R, only those with its first columns, which settle the rest.
  const Tensor& upper = results[1];
  Properties all{{"the inner products of R's columns", upper.slice(-1, 0, upper.size(-2)).mH().matmul(upper)},
                 {"R below its diagonal", results[1].tril(-1)}};
  if (call.named("mode") != c10::IValue("r")) {
    all.push_back({"Q R", results[0].matmul(results[1])});
    all.push_back(gram("Q's columns", results[0]));
  }
  return all;
}

Properties reflectors(const Call& /*call*/, const Results& results) {
  const int64_t rank = results[1].size(-1);
  const Tensor orthogonal = at::linalg_householder_product(results[0].narrow(-1, 0, rank), results[1]);
  return {{"Q R", orthogonal.matmul(results[0].triu().narrow(-2, 0, rank))}};
}

Properties lu(const Call& call, const Results& results) {
  if (!flag(call, "pivot", true)) {
    return {};
  }
  return {{"P L U", results[0].matmul(results[1]).matmul(results[2])},
          {"L above its diagonal", results[1].triu()},
          {"U below its diagonal", results[2].tril(-1)}};
}

Properties packed_lu(const Call& /*call*/, const Results& results) {
  const auto [permutation, lower, upper] = at::lu_unpack(results[0], results[1]);
  return {{"P L U", permutation.matmul(lower).matmul(upper)}};
}

Properties ldl(const Call& call, const Results& results) {
  // LAPACK trusts them. Two equal negative ones mark a block of two rows.
  const Tensor pivots = results[1].to(at::kLong).contiguous();
  const int64_t rows = pivots.size(-1);
  const auto* const all = pivots.const_data_ptr<int64_t>();
  for (int64_t index = 0; index < pivots.numel(); index += all[index] < 0 ? 2 : 1) {
    TORCH_CHECK(all[index] != 0 && -rows <= all[index] && all[index] <= rows &&
                    (all[index] > 0 || ((index + 1) % rows != 0 && all[index + 1] == all[index])),
                "the pivots are not in the form that LAPACK's sytrf gives");
  }
  const bool is_hermitian = flag(call, "hermitian", false);
  const Tensor below = first_argument(call).tril(-1);
  const Tensor matrix = first_argument(call).tril().add(is_hermitian ? below.mH() : below.mT());
  return {{"A X, where the factors solve A X = A",
           matrix.matmul(at::linalg_ldl_solve(results[0], pivots, matrix, is_hermitian))}};
}

bool repeats_along(const Tensor& index, int64_t dim) {
  return index.dim() > 0 && index.numel() > 0 && sorted(index, dim).diff(1, dim).eq(0).any().item<bool>();
}

}  // namespace

Properties properties_of(const std::string& invariant, const Call& call, const Results& results) {
  static const std::map<std::string, Properties (*)(const Call&, const Results&)> all = {
      {"gathered", gathered},
      {"order", order},
      {"pooled", pooled},
      {"mode", mode},
      {"unique", unique},
      {"svd", svd},
      {"eigh", eigh},
      {"eig", eig},
      {"qr", qr},
      {"lu", lu},
      {"eigenvalues", eigenvalues},
      {"reflectors", reflectors},
      {"packed_lu", packed_lu},
      {"ldl", ldl}};
  // The full factors of an empty matrix are not empty.
  const bool suits_empty = invariant == "svd" || invariant == "qr";
  if (invariant.empty() || invariant == "tied" || flag(call, "stable", false) ||
      first_argument(call).dim() == 0 || (first_argument(call).numel() == 0 && !suits_empty)) {
    return {};
  }
  Properties properties = all.at(invariant)(call, results);
  for (Property& property : properties) {
    property.value = property.value.resolve_conj().contiguous();
  }
  return properties;
}

bool is_ambiguous(const std::string& ambiguous, const Call& call) {
  if (ambiguous.empty() || ambiguous == "bool_power" || flag(call, "accumulate", false)) {
    return false;
  }
  const Tensor self = first_argument(call);
  if (ambiguous == "lone_elements") {
    const c10::IValue shape = call.named("normalized_shape");
    const c10::IValue groups = call.named("group").isInt() ? call.named("group") : call.named("num_groups");
    // A pair normalises to -1 and 1 whatever its values, so the spread cannot show what a rounded mean costs.
    const int64_t most = at::isReducedFloatingType(self.scalar_type()) ? 2 : 1;
    return shape.isIntList() ? c10::multiply_integers(shape.toIntVector()) <= most
                             : self.numel() <= most * self.size(0) * groups.toInt();
  }
  if (ambiguous == "empty_windows") {
    const std::vector<int64_t> dilation = call.named("dilation").toIntVector();
    const int64_t rank = call.op.schema().name().at(std::string_view("aten::max_pool").size()) - '0';
    const std::vector<int64_t> padding = call.named("padding").toIntVector();
    return self.dim() > rank && std::ranges::any_of(padding, [](int64_t each) { return each > 0; }) &&
           std::ranges::any_of(dilation, [&](int64_t each) {
             return each > std::ranges::min(self.sizes().slice(self.dim() - rank));
           });
  }
  if (ambiguous == "unequal_writes") {
    const int64_t rank = std::ssize(call.named("output_size").toIntVector());
    const Tensor values = self.flatten(-rank);
    const Tensor indices = call.named("indices").toTensor().flatten(-rank);
    std::vector<int64_t> sizes = values.sizes().vec();
    sizes.back() = c10::multiply_integers(call.named("output_size").toIntVector());
    return !same_bits(values.new_zeros(sizes).scatter_(-1, indices, values).gather(-1, indices),
                      packed(values));
  }
  if (ambiguous == "along_dim") {
    return repeats_along(call.named("index").toTensor(), dim_of(call));
  }
  if (ambiguous == "flat") {
    const int64_t extent =
        call.named("dim").isInt() && self.dim() > 0 ? self.size(dim_of(call)) : self.numel();
    return repeats_along(call.named("index").toTensor().flatten().remainder(std::max<int64_t>(extent, 1)), 0);
  }
  const Tensor positions = at::arange(self.numel()).view(self.sizes());
  return repeats_along(positions.index(call.named("indices").toOptionalTensorList()).flatten(), 0);
}

}  // namespace conform
