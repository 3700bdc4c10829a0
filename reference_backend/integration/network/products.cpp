// Matrix products of narrow operands: with a wider result, of float8 with scales, and of 4-bit weights.
//
// Each accumulates in float32, applies its scales there, and rounds once.

#include <ATen/ExpandUtils.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include "reference_backend/integration/network/call.h"
#include "reference_backend/integration/network/kernels.h"

namespace openreg::reference {
namespace {

using at::Tensor;

std::vector<int64_t> product_sizes(const Call& call, const Tensor& left, const Tensor& right, int64_t rank) {
  call.check(left.dim() == rank && right.dim() == rank && left.size(-1) == right.size(-2) &&
                 (rank == 2 || left.size(0) == right.size(0)),
             "sizes ", left.sizes(), " and ", right.sizes(), " cannot be multiplied");
  std::vector<int64_t> sizes = left.sizes().vec();
  sizes.back() = right.size(-1);
  return sizes;
}

/// The overloads of mm, bmm, addmm and baddbmm that take the dtype of the result.
void widening_product(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const bool adds = op.schema().argumentIndexWithName("beta").has_value();
  const std::string& left = op.schema().arguments()[adds ? 1 : 0].name();
  const std::string& right = op.schema().arguments()[adds ? 2 : 1].name();
  const at::ScalarType own = call.tensor(left).scalar_type();
  const at::ScalarType dtype = call["out_dtype"].toScalarType();
  call.check_floating({left, "self"});
  call.check_dtype({right}, own);
  call.check(dtype == own || (dtype == at::kFloat && own != at::kDouble), "operands of dtype ", own,
             " cannot give ", dtype);
  const auto sizes =
      product_sizes(call, call.tensor(left), call.tensor(right), op.schema().name().ends_with("bmm") ? 3 : 2);
  call.check(!adds || at::is_expandable_to(call.tensor("self").sizes(), at::IntArrayRef(sizes)),
             "'self' does not broadcast to ", at::IntArrayRef(sizes));
  const Tensor output = call.output(sizes, dtype);
  const double alpha = adds ? call["alpha"].toScalar().toDouble() : 1;
  const double beta = adds ? call["beta"].toScalar().toDouble() : 0;
  call.launch({left, right, "self"}, {output}, [=](const Tensors& in) -> Tensors {
    const Tensor product = in[0].matmul(in[1]) * alpha;
    // With a factor of zero, not even a NaN is added.
    return {beta == 0 ? product : product + (in[2] * beta)};
  });
  call.give_tensors({output});
}

void check_scaled_operands(const Call& call) {
  for (const char* name : {"self", "mat2"}) {
    call.check(c10::isFloat8Type(call.tensor(name).scalar_type()), "expected '", name, "' of a float8 dtype");
  }
  TORCH_CHECK_NOT_IMPLEMENTED(call.tensor("scale_a").scalar_type() == at::kFloat &&
                                  call.tensor("scale_b").scalar_type() == at::kFloat &&
                                  !call.tensor("scale_result").defined(),
                              "openreg: scaled products take float32 scales, and none for the result");
}

void scaled_product(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  check_scaled_operands(call);
  const auto sizes = product_sizes(call, call.tensor("self"), call.tensor("mat2"), 2);
  if (call.tensor("scale_a").numel() != 1 || call.tensor("scale_b").numel() != 1) {
    call.check_sizes("scale_a", {sizes[0], 1});
    call.check_sizes("scale_b", {1, sizes[1]});
  }
  call.check_sizes("bias", {sizes[1]});
  const Tensor output = call.output(
      sizes, call["out_dtype"].toOptional<at::ScalarType>().value_or(call.tensor("self").scalar_type()));
  call.launch({"self", "mat2", "scale_a", "scale_b", "bias"}, {output}, [](const Tensors& in) -> Tensors {
    const Tensor product = in[0].mm(in[1]) * in[2] * in[3];
    return {in[4].defined() ? product + in[4] : product};
  });
  call.give_tensors({output});
}

/// A mixture of experts: each group of rows has a matrix of its own.
void scaled_grouped_product(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  check_scaled_operands(call);
  const Tensor left = call.tensor("self");
  const Tensor right = call.tensor("mat2");
  TORCH_CHECK_NOT_IMPLEMENTED(right.dim() == 3 && !call.tensor("bias").defined(),
                              "openreg: grouped products take a matrix for each group, and no bias");
  const bool has_ends = call.tensor("offs").defined();
  const auto sizes = product_sizes(call, left, has_ends ? right[0] : right, has_ends ? 2 : 3);
  call.check_sizes("offs", {right.size(0)});
  call.check_sizes("scale_a", left.sizes().slice(0, left.dim() - 1));
  call.check_sizes("scale_b", {right.size(0), right.size(2)});
  const Tensor output =
      call.empty(sizes, call["out_dtype"].toOptional<at::ScalarType>().value_or(at::kBFloat16));
  call.launch({"self", "mat2", "scale_a", "scale_b", "offs"}, {output}, [=](const Tensors& in) -> Tensors {
    const Tensor result = at::zeros(sizes);
    int64_t start = 0;
    for (int64_t group = 0; group < in[1].size(0); ++group) {
      const int64_t end = has_ends ? in[4][group].item<int64_t>() : 0;
      const auto own = [&](const Tensor& all) { return has_ends ? all.slice(0, start, end) : all[group]; };
      own(result).copy_(own(in[0]).mm(in[1][group]) * own(in[2]).unsqueeze(1) * in[3][group]);
      start = end;
    }
    return {result};
  });
  call.give_tensors({output});
}

/// The layout is the backend's own affair, within the sizes of PyTorch's meta kernel. Ours is the bytes as
/// they came: two weights in each, the first in the high half.
void pack_four_bit_weights(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensor bytes = call.tensor("self");
  const int64_t tiles = call["innerKTiles"].toInt();
  call.check_dtype({"self"}, at::kByte);
  call.check(tiles == 2 || tiles == 4 || tiles == 8, "innerKTiles must be 2, 4 or 8");
  call.check(bytes.dim() == 2 && bytes.size(0) % 8 == 0 && bytes.size(1) % (8 * tiles) == 0, "sizes ",
             bytes.sizes(), " are not whole tiles");
  const Tensor packed = call.empty({bytes.size(0) / 8, bytes.size(1) / (8 * tiles), 32, tiles / 2}, at::kInt);
  packed.view(at::kByte).view(bytes.sizes()).copy_(bytes);
  call.give_tensors({packed});
}

void four_bit_product(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensor left = call.tensor("self");
  const Tensor packed = call.tensor("mat2");
  const int64_t group = call["qGroupSize"].toInt();
  call.check_floating({"self", "qScaleAndZeros"});
  call.check_dtype({"mat2"}, at::kInt);
  call.check(left.dim() == 2 && packed.dim() == 4 && packed.numel() == packed.size(0) * left.size(1) &&
                 group > 0 && left.size(1) % group == 0,
             "packed weights of sizes ", packed.sizes(), " in groups of ", group, " do not suit ",
             left.sizes());
  const int64_t columns = 8 * packed.size(0);
  call.check_sizes("qScaleAndZeros", {left.size(1) / group, columns, 2});
  const Tensor output = call.empty({left.size(0), columns}, left.scalar_type());
  call.launch({"self", "mat2", "qScaleAndZeros"}, {output}, [=](const Tensors& in) -> Tensors {
    const Tensor bytes = in[1].to(at::kInt).contiguous().view(at::kByte);
    const Tensor levels = at::stack({bytes.bitwise_right_shift(4), bytes.bitwise_and(15)}, -1);
    const Tensor groups = in[2].transpose(0, 1);
    const Tensor weights =
        ((levels.to(in[0].dtype()).view({columns, -1, group}) - 8) * groups.narrow(2, 0, 1)) +
        groups.narrow(2, 1, 1);
    return {in[0].mm(weights.flatten(1).t())};
  });
  call.give_tensors({output});
}

}  // namespace

void add_product_kernels(Parts& parts) {
  for (const std::string name : {"mm", "bmm", "addmm", "baddbmm"}) {
    parts.boxed_kernels[name + ".dtype"] = widening_product;
    parts.boxed_kernels[name + ".dtype_out"] = widening_product;
  }
  parts.boxed_kernels["_scaled_mm"] = scaled_product;
  parts.boxed_kernels["_scaled_mm.out"] = scaled_product;
  parts.boxed_kernels["_scaled_grouped_mm"] = scaled_grouped_product;
  parts.boxed_kernels["_convert_weight_to_int4pack"] = pack_four_bit_weights;
  parts.boxed_kernels["_weight_int4pack_mm"] = four_bit_product;
}

}  // namespace openreg::reference
