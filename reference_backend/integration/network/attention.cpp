// Fused attention, forward and backward.
//
// scaled_dot_product_attention calls these when attention_choice.cpp says so, with a boolean mask already
// turned into a bias. It does not pass on enable_gqa. A row that is masked whole gives zeros, not NaN.
// torch.compile plans with PyTorch's meta kernels, so each output has their sizes, dtype and strides.

#include <ATen/ExpandUtils.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/_safe_softmax.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_permuted.h>
#include <ATen/ops/ones.h>

#include <cmath>
#include <limits>

#include "reference_backend/integration/network/attention_choice.h"
#include "reference_backend/integration/network/call.h"
#include "reference_backend/integration/network/kernels.h"

namespace openreg::reference {
namespace {

using at::Tensor;

struct Scoring {
  double scale;
  bool causal;

  Tensor scores(const Tensor& query, const Tensor& key, const Tensor& bias) const {
    Tensor result = query.matmul(key.mT()) * scale;
    if (bias.defined()) {
      result += bias;
    }
    if (causal) {
      const Tensor future = at::ones({query.size(2), key.size(2)}, at::kBool).triu(1);
      result.masked_fill_(future, -std::numeric_limits<double>::infinity());
    }
    return result;
  }
};

/// Checks the arguments that the two kernels share.
Scoring read_scoring(const Call& call) {
  const Tensor query = call.tensor("query");
  const Tensor key = call.tensor("key");
  const Tensor value = call.tensor("value");
  const Tensor bias = call.tensor("attn_bias");
  call.check_floating({"query", "attn_bias"});
  call.check_dtype({"key", "value"}, query.scalar_type());
  call.check(has_fused_sizes(query, key, value),
             "expected non-empty (batch, heads, length, features) tensors that agree, but got ",
             query.sizes(), ", ", key.sizes(), " and ", value.sizes());
  if (bias.defined()) {
    const std::array sizes = {query.size(0), query.size(1), query.size(2), key.size(2)};
    call.check(at::is_expandable_to(bias.sizes(), at::IntArrayRef(sizes)), "a mask of sizes ", bias.sizes(),
               " does not broadcast to ", at::IntArrayRef(sizes));
  }
  TORCH_CHECK_NOT_IMPLEMENTED(call["dropout_p"].toDouble() == 0, "openreg: fused attention has no dropout");
  const double usual_scale = 1 / std::sqrt(static_cast<double>(query.size(3)));
  return {.scale = call["scale"].toOptional<double>().value_or(usual_scale),
          .causal = call["is_causal"].toBool()};
}

/// Its dimensions lie in memory in the order of the query's.
Tensor empty_output(const Tensor& query, int64_t features) {
  if (features == query.size(3)) {
    return at::empty_like(query);
  }
  std::array<int64_t, 4> order = {0, 1, 2, 3};
  std::ranges::stable_sort(order, std::greater(), [&](int64_t dimension) { return query.stride(dimension); });
  return at::empty_permuted({query.size(0), query.size(1), query.size(2), features}, order, query.options());
}

void attention(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Scoring scoring = read_scoring(call);
  TORCH_CHECK_NOT_IMPLEMENTED(!call["return_debug_mask"].toBool(),
                              "openreg: fused attention has no debug mask");
  const Tensor query = call.tensor("query");
  const Tensor value = call.tensor("value");

  const Tensor output = empty_output(query, value.size(3));
  const Tensor logsumexp = call.empty(query.sizes().slice(0, 3), at::kFloat);
  call.launch({"query", "key", "value", "attn_bias"}, {output, logsumexp},
              [scoring](const Tensors& in) -> Tensors {
                const Tensor scores = scoring.scores(in[0], in[1], in[3]);
                return {at::_safe_softmax(scores, -1).matmul(in[2]), scores.logsumexp(-1)};
              });

  const Tensor seed = call.empty({}, at::kLong).zero_();
  const Tensor offset = call.empty({}, at::kLong).zero_();
  const Tensor absent;
  call.give({output, logsumexp, absent, absent, query.size(2), value.size(2), seed, offset, absent});
}

// The weights are computed anew: the saved logsumexp is float32 even for float64 inputs.
Tensors gradients(const Scoring& scoring, const Tensor& upstream, const Tensor& query, const Tensor& key,
                  const Tensor& value, const Tensor& bias) {
  const Tensor weights = at::_safe_softmax(scoring.scores(query, key, bias), -1);
  const Tensor grad_weights = upstream.matmul(value.mT());
  const Tensor grad_scores = weights * (grad_weights - (grad_weights * weights).sum(-1, /*keepdim=*/true));
  return {grad_scores.matmul(key) * scoring.scale, grad_scores.mT().matmul(query) * scoring.scale,
          weights.mT().matmul(upstream), bias.defined() ? grad_scores.sum_to_size(bias.sizes()) : Tensor()};
}

void attention_backward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Scoring scoring = read_scoring(call);
  const Tensor query = call.tensor("query");
  call.check_dtype({"grad_out"}, query.scalar_type());
  call.check_sizes("grad_out", {query.size(0), query.size(1), query.size(2), call.tensor("value").size(3)});

  // The meta kernel promises every gradient, whatever grad_input_mask says.
  Tensors outputs;
  for (const char* name : {"query", "key", "value", "attn_bias"}) {
    const Tensor input = call.tensor(name);
    outputs.push_back(input.defined() ? at::empty_like(input) : Tensor());
  }
  call.launch({"grad_out", "query", "key", "value", "attn_bias"}, outputs,
              [scoring](const Tensors& in) { return gradients(scoring, in[0], in[1], in[2], in[3], in[4]); });
  call.give_tensors(outputs);
}

}  // namespace

void add_attention_kernels(Parts& parts) {
  parts.boxed_kernels["_scaled_dot_product_fused_attention_overrideable"] = attention;
  parts.boxed_kernels["_scaled_dot_product_fused_attention_overrideable_backward"] = attention_backward;
  add_attention_choice(parts);
}

}  // namespace openreg::reference
