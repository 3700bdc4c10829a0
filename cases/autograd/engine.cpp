// Where and when a backward pass runs: the engine's threads, devices and streams.

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/ones_like.h>
#include <c10/core/StreamGuard.h>
#include <torch/library.h>

#include "harness/device/device.h"
#include "harness/probe/compare_with_cpu.h"
#include "harness/probe/threads.h"

namespace conform {
namespace {

using at::Tensor;

void expect_gradient(Probe& probe, const Tensor& leaf, const Tensor& expected) {
  probe.expect_on(leaf.grad(), leaf.device(), "the gradient");
  probe.expect_same(leaf.grad(), expected, "the gradient");
}

void expect_backward_of_square(Probe& probe) {
  const Tensor host = probe.host_small({3, 4});
  const Tensor upstream = probe.host_small({3, 4});
  const Tensor leaf = upload_leaf(probe, host);
  probe.step("the backward pass of x * x", [&] { leaf.mul(leaf).backward(probe.upload(upstream)); });
  expect_gradient(probe, leaf, host.mul(upstream).mul(2));
}

void double_on_device(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  const Tensor input = stack->back().toTensor().detach();
  stack->back() = input.add(input);
}

Tensor call_device_only_operator(const Tensor& input) {
  static const c10::OperatorHandle op = [] {
    auto* library =
        new torch::Library(torch::Library::DEF, "conform_device_only", std::nullopt, __FILE__, __LINE__);
    library->def("twice(Tensor self) -> Tensor",
                 torch::dispatch(device_under_test().key,
                                 torch::CppFunction::makeFromBoxedFunction<double_on_device>()));
    return c10::Dispatcher::singleton().findSchemaOrThrow("conform_device_only::twice", "");
  }();
  torch::jit::Stack stack = {input};
  op.callBoxed(stack);
  return stack.back().toTensor();
}

}  // namespace

CONFORM_PROBE(backward_of_a_sum) {
  const Tensor host = probe.host_small({3, 4});
  const Tensor leaf = upload_leaf(probe, host);
  probe.step("sum().backward()", [&] { leaf.sum().backward(); });
  expect_gradient(probe, leaf, at::ones_like(host));
}

CONFORM_PROBE(backward_of_a_product) {
  const c10::Device current = probe.guard().getDevice();
  expect_backward_of_square(probe);
  probe.expect_equal(probe.guard().getDevice(), current, "the caller's current device");
}

// The engine counts the devices once, at the first backward pass of the process.
CONFORM_PROBE(backward_after_one_on_the_cpu) {
  probe.step("a backward pass on the CPU", [&] { probe.host_small({3}).requires_grad_().sum().backward(); });
  probe.step("initialising the backend", [&] { probe.backend().initialize(); });
  expect_backward_of_square(probe);
}

CONFORM_PROBE(backward_across_devices) {
  const c10::Device far = probe.text("across") == "host" ? c10::Device(c10::kCPU) : probe.other_device();
  const Tensor host = probe.host_small({3, 4});
  const Tensor factor = probe.host_small({3, 4});
  const Tensor upstream = probe.host_small({3, 4});
  const Tensor near_leaf = upload_leaf(probe, factor);
  const Tensor far_leaf = probe.upload(host, far).requires_grad_();
  probe.step("backward through a move from " + far.str() + " and back");
  far_leaf.to(probe.device()).mul(near_leaf).to(far).backward(probe.upload(upstream, far));
  expect_gradient(probe, near_leaf, host.mul(upstream));
  expect_gradient(probe, far_leaf, factor.mul(upstream));
}

CONFORM_PROBE(backward_hook) {
  const Tensor host = probe.host_small({3, 4});
  const Tensor upstream = probe.host_small({3, 4});
  const Tensor leaf = upload_leaf(probe, host);
  Tensor seen;
  c10::Device current = c10::kCPU;
  leaf.register_hook([&, guard = &probe.guard()](const Tensor& gradient) {
    current = guard->getDevice();
    seen = gradient.cpu();
    return gradient.add(gradient);
  });
  probe.step("backward, with a hook that doubles the gradient",
             [&] { leaf.mul(leaf).backward(probe.upload(upstream)); });
  probe.expect(same_device(current, probe.device()), "the gradient's device is current in the hook",
               current.str() + " is current");
  probe.expect_same(seen, host.mul(upstream).mul(2), "what the hook read");
  expect_gradient(probe, leaf, host.mul(upstream).mul(4));
}

CONFORM_PROBE(backward_error) {
  const Tensor leaf = upload_leaf(probe, probe.host_small({3, 4}));
  const Tensor upstream = probe.upload(probe.host_small({3, 4}));
  leaf.register_hook([](const Tensor& gradient) { return gradient.view({5, 5}); });
  const Tensor output = leaf.mul(leaf);
  probe.expect_raises("backward, with a hook that asks for an impossible view",
                      [&] { output.backward(upstream); });
  expect_backward_of_square(probe);
}

// The caller's stream makes the upstream gradient and reads the result; the engine orders both ways.
CONFORM_PROBE(backward_on_a_side_stream) {
  const Tensor host = probe.host_small({16, 16});
  const Tensor upstream = probe.host_small({16, 16});
  const Tensor leaf = upload_leaf(probe, host);
  const Tensor fresh = probe.upload(upstream);
  const Tensor slot = probe.upload(upstream.neg());
  probe.read_back(slot);
  const c10::Stream side = probe.guard().getNewStream(probe.device());
  std::optional<c10::Stream> used;
  Tensor output;
  {
    const c10::StreamGuard on_side(side);
    output = leaf.mul(leaf);
    output.register_hook(
        [&, guard = &probe.guard()](const Tensor& gradient) { used = guard->getStream(gradient.device()); });
    probe.read_back(output);
  }
  const c10::Stream callers = probe.guard().getStream(probe.device());
  hold_up_current_stream(probe);
  slot.copy_(fresh);
  probe.step("backward from another stream than the forward pass's", [&] { output.backward(slot); });
  expect_gradient(probe, leaf, host.mul(upstream).mul(2));
  probe.expect(used == side, "the backward pass runs on the forward pass's stream");
  probe.expect_equal(probe.guard().getStream(probe.device()), callers, "the caller's current stream");
}

CONFORM_PROBE(backward_on_threads) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 10;
  const Tensor host = probe.host_small({kThreads, 8});
  const c10::Device device = probe.device();
  Tensors gradients(kThreads);
  probe.step("backward passes from four threads");
  on_threads(kThreads, [&](int thread) {
    const Tensor leaf = host[thread].to(device).requires_grad_();
    for (int round = 0; round < kRounds; ++round) {
      leaf.mul(leaf).backward(leaf.detach());
    }
    gradients[thread] = leaf.grad().cpu();
  });
  for (int thread = 0; thread < kThreads; ++thread) {
    probe.expect_same(gradients[thread], host[thread].square().mul(2 * kRounds),
                      c10::str("the gradient of thread ", thread));
  }
}

CONFORM_PROBE(device_only_operator) {
  const Tensor host = probe.host_small({5});
  probe.step("add", [&] { return probe.upload(host).add(probe.upload(host)); });
  for (const bool requires_grad : {false, true}) {
    const Tensor input = probe.upload(host).requires_grad_(requires_grad);
    Tensor result;
    probe.step(c10::str("an operator with a device kernel alone, ", requires_grad ? "with" : "without",
                        " requires_grad"));
    // "No kernel" is the very fault here, so it must not escape and count as unsupported.
    const std::optional<Raised> raised = probe.attempt([&] { result = call_device_only_operator(input); });
    probe.expect(!raised, "the call reaches the kernel", raised ? raised->text() : "");
    probe.expect_same(result.detach(), host.add(host), "the result");
  }
}

}  // namespace conform
