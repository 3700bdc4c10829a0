// Layers that a plain CPU fallback cannot serve, or serves wrongly.

#include <ATen/ops/batch_norm.h>
#include <ATen/ops/batch_norm_elemt.h>
#include <ATen/ops/batch_norm_stats.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/gru.h>
#include <ATen/ops/lstm.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include "harness/numerics/layout.h"
#include "harness/probe/compare_with_cpu.h"

namespace conform {
namespace {

using at::Tensor;

/// The case's `direction` is "forward" or "backward".
void expect_layer_like_cpu(Probe& probe, const std::string& label, const Tensors& inputs,
                           const Differentiable& layer) {
  if (probe.text("direction") == "backward") {
    expect_gradients_like_cpu(probe, label, inputs, layer);
  } else {
    expect_like_cpu(probe, label, inputs, [&](const Tensors& x) { return Tensors{layer(x)}; });
  }
}

}  // namespace

CONFORM_PROBE(convolution_layer) {
  struct Form {
    std::vector<int64_t> stride = {1, 1};
    std::vector<int64_t> padding = {0, 0};
    std::vector<int64_t> dilation = {1, 1};
    std::vector<int64_t> output_padding = {0, 0};
    int64_t groups = 1;
    bool transposed = false;
    bool biased = true;
    const char* layout = "contiguous";
  };
  const Form form =
      chosen<Form>(probe, "form",
                   {{"plain", {}},
                    {"no_bias", {.biased = false}},
                    {"strided", {.stride = {2, 1}, .padding = {1, 2}}},
                    {"dilated", {.dilation = {2, 1}}},
                    {"grouped", {.groups = 2}},
                    {"transposed", {.stride = {2, 2}, .output_padding = {1, 0}, .transposed = true}},
                    {"channels_last", {.layout = "channels_last"}}});
  const Layout layout = layout_named(form.layout, {2, 4, 7, 6});
  const Tensors inputs = {probe.host_normal(layout.parent_sizes),
                          probe.host_normal({4, 4 / form.groups, 3, 2}), probe.host_normal({4})};
  expect_layer_like_cpu(probe, "convolution", inputs, [&](const Tensors& x) {
    return at::convolution(layout.view(x[0]), x[1], form.biased ? std::optional(x[2]) : std::nullopt,
                           form.stride, form.padding, form.dilation, form.transposed, form.output_padding,
                           form.groups);
  });
}

CONFORM_PROBE(attention_layer) {
  struct Form {
    bool causal = false;
    bool masked = false;
    std::optional<double> scale = std::nullopt;
    int64_t key_heads = 4;
  };
  const Form form = chosen<Form>(probe, "form",
                                 {{"plain", {}},
                                  {"causal", {.causal = true}},
                                  {"masked", {.masked = true}},
                                  {"scaled", {.scale = 0.1}},
                                  {"grouped", {.key_heads = 2}}});
  // Heads are split off the features, as models do it, so the inputs are not contiguous.
  const Tensors inputs = {probe.host_normal({2, 6, 4, 8}), probe.host_normal({2, 6, form.key_heads, 8}),
                          probe.host_normal({2, 6, form.key_heads, 8}), at::ones({6, 6}, at::kBool).triu(-1)};
  expect_layer_like_cpu(probe, "scaled_dot_product_attention", inputs, [&](const Tensors& x) {
    return at::scaled_dot_product_attention(x[0].transpose(1, 2), x[1].transpose(1, 2), x[2].transpose(1, 2),
                                            form.masked ? std::optional(x[3]) : std::nullopt, 0, form.causal,
                                            form.scale, form.key_heads != 4);
  });
}

CONFORM_PROBE(recurrent_layer) {
  constexpr int64_t kHidden = 5;
  const int64_t gates = chosen<int64_t>(probe, "cell", {{"lstm", 4}, {"gru", 3}});
  const auto weights = [&](at::IntArrayRef sizes) { return probe.host_normal(sizes).mul(0.4); };
  const Tensors inputs = {probe.host_normal({3, 2, 4}),
                          weights({1, 2, kHidden}),
                          weights({1, 2, kHidden}),
                          weights({gates * kHidden, 4}),
                          weights({gates * kHidden, kHidden}),
                          weights({gates * kHidden}),
                          weights({gates * kHidden})};
  const bool train = probe.text("direction") == "backward";
  expect_layer_like_cpu(probe, probe.text("cell") + " over three steps", inputs, [&](const Tensors& x) {
    const at::TensorList parameters = at::TensorList(x).slice(3);
    if (gates == 3) {
      return std::get<0>(at::gru(x[0], x[1], parameters, true, 1, 0, train, false, false));
    }
    const auto [output, hidden, cell] =
        at::lstm(x[0], {x[1], x[2]}, parameters, true, 1, 0, train, false, false);
    return at::cat({output, hidden, cell});
  });
}

// The operator's schema does not say that it writes to the statistics.
CONFORM_PROBE(batch_norm_statistics) {
  const Layout layout = layout_named(probe.text("view"), {3});
  const Tensors inputs = {probe.host_small({4, 3, 2}), probe.host_small({3}), probe.host_small({3}),
                          probe.host_normal(layout.parent_sizes), probe.host_small(layout.parent_sizes)};
  for (const bool training : {true, false}) {
    expect_like_cpu(probe,
                    c10::str("batch_norm in ", training ? "training" : "evaluation",
                             ", with the running statistics in arguments 3 and 4"),
                    inputs, [&](const Tensors& x) {
                      return Tensors{at::batch_norm(x[0], x[1], x[2], layout.view(x[3]), layout.view(x[4]),
                                                    training, 0.25, 1e-5, false)};
                    });
  }
}

// The CPU has no kernel for these, so the expected values come from their definitions.
CONFORM_PROBE(synchronized_batch_norm_steps) {
  constexpr double kEpsilon = 0.01;
  const Tensor host = probe.host_small({6, 3});
  const Tensor weight = probe.host_small({3});
  const Tensor bias = probe.host_small({3});
  const Tensor centred = host.sub(host.mean(0));
  const Tensor inverse_deviation = centred.square().mean(0).add(kEpsilon).rsqrt();
  const Tensor input = probe.upload(host);
  probe.step("batch_norm_stats");
  const auto [mean, inverse] = at::batch_norm_stats(input, kEpsilon);
  probe.expect_close(mean, host.mean(0), "the mean", Tolerance::accumulated);
  probe.expect_close(inverse, inverse_deviation, "the inverse deviation", Tolerance::accumulated);
  probe.step("batch_norm_elemt");
  probe.expect_close(
      at::batch_norm_elemt(input, probe.upload(weight), probe.upload(bias), mean, inverse, kEpsilon),
      centred.mul(inverse_deviation).mul(weight).add(bias), "the output", Tolerance::accumulated);
}

}  // namespace conform
