// Each probe calls an operator that backends commonly leave to a CPU fallback. A native kernel passes too.

#include <ATen/ops/_amp_foreach_non_finite_check_and_unscale.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/full.h>
#include <ATen/ops/index.h>
#include <ATen/ops/triu_indices.h>

#include "harness/probe/probe.h"

namespace conform {
namespace {

void expect_result(Probe& probe, const at::Tensor& found, const at::Tensor& expected) {
  probe.expect_on(found, probe.device(), "the result");
  probe.expect_same(found, expected, "the result");
}

}  // namespace

CONFORM_PROBE(fallback_no_tensor_inputs) {
  probe.step("triu_indices on the device");
  expect_result(probe, at::triu_indices(4, 5, 1, probe.options(at::kLong)),
                at::triu_indices(4, 5, 1, at::kLong));
}

CONFORM_PROBE(fallback_plain_tensors) {
  const at::Tensor matrix = probe.host_small({3, 4});
  const at::Tensor row = probe.host_small({4});
  probe.step("subtracting a row from a matrix");
  expect_result(probe, probe.upload(matrix).sub(probe.upload(row)), matrix.sub(row));
  probe.step("taking the maximum of a row and a matrix");
  expect_result(probe, probe.upload(matrix).maximum(probe.upload(row)), matrix.maximum(row));
}

CONFORM_PROBE(fallback_optional_list) {
  const at::Tensor cube = probe.host_values({3, 12, 12});
  const at::Tensor rows = probe.host_small({5}, at::kLong);
  const at::Tensor columns = probe.host_small({5}, at::kLong);
  using Indices = c10::List<std::optional<at::Tensor>>;
  probe.step("indexing with [:, rows, columns]");
  expect_result(
      probe,
      at::index(probe.upload(cube), Indices({std::nullopt, probe.upload(rows), probe.upload(columns)})),
      at::index(cube, Indices({std::nullopt, rows, columns})));
}

CONFORM_PROBE(fallback_only_a_list) {
  const at::Tensor upper = probe.host_values({2, 4});
  const at::Tensor lower = probe.host_values({3, 4});
  probe.step("concatenating two tensors");
  expect_result(probe, at::cat({probe.upload(upper), probe.upload(lower)}), at::cat({upper, lower}));
}

CONFORM_PROBE(fallback_mutated_list) {
  const std::vector<at::Tensor> host = {probe.host_small({5}), probe.host_small({2, 3})};
  const std::vector<at::Tensor> gradients = {probe.upload(host[0]), probe.upload(host[1])};
  at::Tensor found_inf = probe.upload(at::full({1}, 0.0F));
  const at::Tensor inverse_scale = probe.upload(at::full({1}, 0.5F));
  probe.step("unscaling a list of gradients in place");
  at::_amp_foreach_non_finite_check_and_unscale_(gradients, found_inf, inverse_scale);
  probe.expect_same(gradients[0], host[0].mul(0.5), "the first gradient");
  probe.expect_same(gradients[1], host[1].mul(0.5), "the second gradient");
}

// With found_inf set the optimizer touches nothing, which is the one way that the CPU accepts this call.
CONFORM_PROBE(fallback_undefined_in_list) {
  const at::Tensor host = probe.host_values({6});
  const auto pair = [&](const at::Tensor& values) {
    return std::vector{probe.upload(values), probe.upload(values)};
  };
  const std::vector<at::Tensor> parameters = pair(host);
  const std::vector<at::Tensor> maxima = {probe.upload(host), at::Tensor()};
  const at::Tensor one = at::full({}, 1.0F);
  const at::Tensor state = probe.host_small({6});
  probe.step("_fused_adamw_ with an undefined entry in max_exp_avg_sqs");
  at::_fused_adamw_(parameters, pair(state), pair(state), pair(state), maxima, pair(one), /*lr=*/0.1,
                    /*beta1=*/0.9,
                    /*beta2=*/0.99, /*weight_decay=*/0.1, /*eps=*/1e-8, /*amsgrad=*/false, /*maximize=*/false,
                    /*grad_scale=*/probe.upload(one), /*found_inf=*/probe.upload(one));
  probe.expect_same(parameters[0], host, "the first parameter");
  probe.expect_same(parameters[1], host, "the second parameter");
}

}  // namespace conform
