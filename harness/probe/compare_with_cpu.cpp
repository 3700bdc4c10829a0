#include "harness/probe/compare_with_cpu.h"

#include <ATen/ops/empty.h>

#include "harness/numerics/layout.h"

namespace conform {
namespace {

struct Twins {
  Tensors host;
  Tensors device;
};

Twins twins_of(Probe& probe, const Tensors& inputs) {
  Twins twins;
  for (const at::Tensor& input : inputs) {
    twins.host.push_back(input.clone(at::MemoryFormat::Contiguous));
    twins.device.push_back(probe.upload(input));
  }
  return twins;
}

}  // namespace

void expect_like_cpu(Probe& probe, const std::string& label, const Tensors& inputs,
                     const std::function<Tensors(const Tensors&)>& compute, Tolerance tolerance) {
  const auto [host, device] = twins_of(probe, inputs);
  const Tensors expected = compute(host);
  const Tensors found = probe.step(label, [&] { return compute(device); });
  probe.expect_equal(found.size(), expected.size(), "the number of results");
  for (size_t i = 0; i < expected.size(); ++i) {
    probe.expect_on(found[i], probe.device(), c10::str("result ", i));
    probe.expect_close(found[i], expected[i], c10::str("result ", i), tolerance);
  }
  for (size_t i = 0; i < host.size(); ++i) {
    probe.expect_close(device[i], host[i], c10::str("the whole of argument ", i, " afterwards"), tolerance);
  }
}

void expect_gradients_like_cpu(Probe& probe, const std::string& label, const Tensors& inputs,
                               const Differentiable& compute, const std::string& upstream) {
  const auto [host, device] = twins_of(probe, inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    host[i].requires_grad_(inputs[i].is_floating_point());
    device[i].requires_grad_(inputs[i].is_floating_point());
  }
  const at::Tensor expected = compute(host);
  const Layout layout = layout_named(upstream, expected.sizes());
  const at::Tensor gradient = probe.host_normal(layout.parent_sizes, expected.scalar_type());
  expected.backward(layout.view(gradient));

  const at::Tensor found = probe.step(label, [&] { return compute(device); });
  probe.expect_close(found.detach(), expected.detach(), "the result", Tolerance::accumulated);
  probe.expect(found.requires_grad(), "the result requires a gradient");
  probe.step("the backward pass of " + label);
  found.backward(layout.view(probe.upload(gradient)));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (host[i].grad().defined()) {
      const std::string what = c10::str("the gradient of argument ", i);
      probe.expect_on(device[i].grad(), probe.device(), what);
      probe.expect_close(device[i].grad(), host[i].grad(), what, Tolerance::accumulated);
    }
  }
}

void hold_up_current_stream(Probe& probe) {
  const at::Tensor busy_work = at::empty({2, int64_t{1} << 18}, probe.options());
  for (int round = 0; round < 16; ++round) {
    busy_work[0].copy_(busy_work[1]);
  }
}

}  // namespace conform
