// The list operators that optimizers are made of.

#include <ATen/ops/_foreach_add.h>
#include <ATen/ops/_foreach_addcdiv.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/full.h>

#include "harness/probe/compare_with_cpu.h"

namespace conform {

CONFORM_PROBE(foreach_with_a_repeat) {
  const Tensors inputs = {probe.host_small({2, 3}), probe.host_small({2, 3}), probe.host_small({3})};
  expect_like_cpu(probe, "_foreach_add with one tensor repeated", inputs, [](const Tensors& x) {
    return at::_foreach_add(Tensors{x[0], x[0], x[2]}, Tensors{x[1], x[0], x[2]});
  });
}

CONFORM_PROBE(foreach_in_place) {
  const Tensors inputs = {probe.host_small({3, 2}), probe.host_small({2, 7}), probe.host_small({2, 3}),
                          probe.host_small({2, 3})};
  expect_like_cpu(probe, "_foreach_addcdiv_ on a transposed and a sliced tensor", inputs,
                  [](const Tensors& x) {
                    at::_foreach_addcdiv_({x[0].t(), x[1].slice(1, 2, 5)}, {x[2], x[3]}, {x[3], x[2]}, 2);
                    return Tensors{};
                  });
}

CONFORM_PROBE(fused_adamw_step) {
  // Pairs of parameters, gradients, averages, squared averages and their maxima; then the step.
  Tensors inputs;
  for (int pair = 0; pair < 5; ++pair) {
    inputs.insert(inputs.end(), {probe.host_small({19}), probe.host_small({2, 3})});
  }
  inputs.push_back(at::full({}, 3.0F));
  expect_like_cpu(probe, "_fused_adamw_ with amsgrad", inputs, [](const Tensors& x) {
    const auto pair = [&](size_t index) { return at::TensorList(x).slice(2 * index, 2); };
    at::_fused_adamw_(pair(0), pair(1), pair(2), pair(3), pair(4), {x[10], x[10]}, /*lr=*/0.5, /*beta1=*/0.6,
                      /*beta2=*/0.7, /*weight_decay=*/0.2, /*eps=*/1e-8, /*amsgrad=*/true,
                      /*maximize=*/false);
    return Tensors{};
  });
}

}  // namespace conform
