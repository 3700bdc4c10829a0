// What a backward pass computes.

#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/einsum.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/pad.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/autograd.h>

#include "harness/probe/compare_with_cpu.h"

namespace conform {
namespace {

using at::Tensor;

/// Two [4, 12] matrices, a [12] vector and four indices into it, of which two are equal.
Tensors operands(Probe& probe) {
  const Tensor indices = probe.host_small({4}, at::kLong);
  indices[3].copy_(indices[0]);
  return {probe.host_normal({4, 12}), probe.host_normal({4, 12}), probe.host_normal({12}), indices};
}

}  // namespace

CONFORM_PROBE(operator_gradients) {
  const auto compute =
      chosen<Differentiable>(probe, "op",
                             {{"broadcast", [](const Tensors& x) { return x[0].mul(x[2]).add(x[1]); }},
                              {"mm", [](const Tensors& x) { return x[0].mm(x[1].t()); }},
                              {"tanh", [](const Tensors& x) { return x[0].tanh(); }},
                              {"min", [](const Tensors& x) { return std::get<0>(x[0].min(1)); }},
                              {"embedding", [](const Tensors& x) { return at::embedding(x[0].t(), x[3]); }}});
  expect_gradients_like_cpu(probe, probe.text("op"), operands(probe), compute,
                            probe.text("upstream", "contiguous"));
}

// Autograd sees only what these decompose into, and so nothing once a backend has a kernel for the whole.
CONFORM_PROBE(composite_gradients) {
  const auto compute = chosen<Differentiable>(
      probe, "op",
      {{"linear", [](const Tensors& x) { return at::linear(x[0], x[1], x[2].slice(0, 0, 4)); }},
       {"matmul", [](const Tensors& x) { return x[0].view({2, 2, 12}).matmul(x[1].t()); }},
       {"einsum", [](const Tensors& x) { return at::einsum("ik,jk->ij", {x[0], x[1]}); }},
       {"softmax", [](const Tensors& x) { return x[0].softmax(1); }},
       {"log_softmax", [](const Tensors& x) { return x[0].log_softmax(1); }},
       {"layer_norm", [](const Tensors& x) { return at::layer_norm(x[0], {12}, x[2], x[1][0]); }},
       {"cross_entropy", [](const Tensors& x) { return at::cross_entropy_loss(x[0], x[3]); }},
       {"dropout", [](const Tensors& x) { return at::dropout(x[0], 0.5, /*train=*/false).mul(x[1]); }},
       {"pad", [](const Tensors& x) { return at::pad(x[0], {1, 2}); }},
       {"reshape", [](const Tensors& x) { return x[0].t().reshape({6, 8}); }},
       {"flatten", [](const Tensors& x) { return x[0].t().flatten(); }},
       {"contiguous", [](const Tensors& x) { return x[0].t().contiguous(); }},
       {"narrow", [](const Tensors& x) { return x[0].narrow(1, 2, 5); }},
       {"chunk", [](const Tensors& x) { return x[0].chunk(3, 1)[1]; }}});
  try {
    expect_gradients_like_cpu(probe, probe.text("op"), operands(probe), compute);
  } catch (const c10::NotImplementedError& error) {
    // linear and matmul ask for a backward operator of their own only once a backend has overridden them.
    const std::string backward = "aten::" + probe.text("op") + "_backward'";
    probe.expect(error.msg().find(backward) == std::string::npos,
                 "an overridden composite has a backward kernel", error.msg());
    throw;
  }
}

CONFORM_PROBE(cast_gradients) {
  expect_gradients_like_cpu(probe, "a cast from float32", {probe.host_small({3, 4})},
                            [&](const Tensors& x) { return x[0].to(probe.dtype()); });
  expect_gradients_like_cpu(probe, "a cast to float32", {probe.host_small({3, 4}, probe.dtype())},
                            [](const Tensors& x) { return x[0].to(at::kFloat); });
}

CONFORM_PROBE(view_gradients) {
  const auto compute = chosen<Differentiable>(
      probe, "op",
      {{"slice", [](const Tensors& x) { return x[0].slice(1, 1, 9, 2).t(); }},
       {"expand", [](const Tensors& x) { return x[2].expand({3, 12}); }},
       {"as_strided", [](const Tensors& x) { return x[0].as_strided({3, 4}, {2, 1}, 5); }},
       {"write_to_view",
        [](const Tensors& x) {
          const Tensor base = x[0].clone();
          base.select(0, 2).mul_(x[2]);
          return base;
        }},
       {"write_to_base", [](const Tensors& x) {
          const Tensor base = x[0].clone();
          const Tensor view = base.slice(1, 3, 7);
          base.mul_(x[1]);
          return view;
        }}});
  expect_gradients_like_cpu(probe, probe.text("op"), operands(probe), compute);
}

CONFORM_PROBE(second_derivatives) {
  expect_gradients_like_cpu(
      probe, "a gradient made with create_graph", operands(probe), [](const Tensors& x) {
        const Tensor output = x[0].mul(x[2]).tanh();
        return torch::autograd::grad({output}, {x[0]}, {x[1]}, true, /*create_graph=*/true).front();
      });
}

CONFORM_PROBE(backward_can_be_repeated) {
  expect_like_cpu(probe, "two backward passes over one graph, with argument 1 as the upstream gradient",
                  {probe.host_normal({4, 6}), probe.host_normal({4, 6})}, [](const Tensors& x) {
                    const Tensor leaf = x[0].detach().requires_grad_();
                    const Tensor output = leaf.mul(leaf).sigmoid();
                    output.backward(x[1], /*retain_graph=*/true);
                    output.backward(x[1]);
                    return Tensors{leaf.grad(), output.detach()};
                  });
}

CONFORM_PROBE(stale_saved_tensor_is_refused) {
  const auto overwrite = chosen<void (*)(const Tensor&, const Tensor&)>(
      probe, "write",
      {{"add", [](const Tensor& saved, const Tensor& other) { saved.add_(other); }},
       {"copy", [](const Tensor& saved, const Tensor& other) { saved.copy_(other); }},
       {"view", [](const Tensor& saved, const Tensor& other) { saved.view({-1}).copy_(other.view({-1})); }},
       {"maximum", [](const Tensor& saved, const Tensor& other) { saved.clamp_min_(other); }}});
  const Tensor leaf = upload_leaf(probe, probe.host_small({2, 3}));
  const Tensor saved = probe.upload(probe.host_small({2, 3}));
  const Tensor other = probe.upload(probe.host_small({2, 3}));
  const Tensor output = leaf.mul(saved);
  probe.step("backward", [&] { output.backward(other, /*retain_graph=*/true); });
  probe.step("overwriting a tensor that the graph has saved", [&] { overwrite(saved, other); });
  probe.expect_raises("backward again", [&] { output.backward(other); });
}

CONFORM_PROBE(reads_keep_the_version) {
  const Tensor input = probe.upload(probe.host_small({4, 4}));
  const int64_t version = input._version();
  const auto read = [&](const char* label, const std::function<Tensor()>& action) {
    probe.step(label, action);
    probe.expect_equal(input._version(), version, "the input's version");
  };
  read("a download", [&] { return input.cpu(); });
  read("clone", [&] { return input.t().clone(); });
  read("mul", [&] { return input.mul(input); });
  read("cumsum", [&] { return input.cumsum(0); });
}

CONFORM_PROBE(inference_mode_operators) {
  const c10::InferenceMode inference;
  expect_like_cpu(probe, "views, in-place operators and cumsum on inference tensors",
                  {probe.host_small({4, 4}), probe.host_small({4, 4})}, [](const Tensors& x) {
                    x[0].select(0, 1).add_(x[1].select(1, 2));
                    return Tensors{x[0].t().reshape({-1}), x[0].mm(x[1]).cumsum(0)};
                  });
}

}  // namespace conform
