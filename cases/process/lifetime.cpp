// First use, fork and exit. Each probe has a process of its own.

#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <c10/core/Event.h>

#include <cfenv>

#include "harness/probe/child.h"
#include "harness/probe/probe.h"
#include "harness/probe/threads.h"

namespace conform {
namespace {

bool round_trips(const at::Tensor& host, c10::Device device) {
  return at::empty(host.sizes(), device).copy_(host).clone().cpu().equal(host);
}

struct Leftovers {
  std::vector<at::Tensor> tensors;
  std::optional<c10::Event> event;
};

/// Destroyed as the process exits, when a backend's own statics are gone already.
Leftovers destroyed_last;
Leftovers* const never_destroyed = new Leftovers;

}  // namespace

CONFORM_PROBE(fork_after_use) {
  const at::Tensor host = probe.host_values({8});
  const auto use = [&] {
    probe.attempt([&] { probe.guard().getStream(probe.device()).synchronize(); });
    return round_trips(host, probe.device());
  };
  probe.step("using the device in the parent");
  probe.expect(use(), "the device works before the fork");
  probe.step("using it in a forked child");
  const ChildEnd end = run_in_child(probe.backend().runtime(), use);
  probe.expect(end.kind == ChildEnd::Kind::right || end.kind == ChildEnd::Kind::raised,
               "the child works, or raises an exception", end.text);
  probe.step("using it in the parent again");
  probe.expect(use(), "the device works after the fork");
}

CONFORM_PROBE(child_drops_tensors) {
  const at::Tensor host = probe.host_values({8});
  at::Tensor inherited = probe.upload(host);
  probe.step("dropping an inherited tensor in a forked child");
  const ChildEnd end = run_in_child(probe.backend().runtime(), [&] {
    inherited.reset();
    return host.add(1).defined();
  });
  probe.expect(end.kind == ChildEnd::Kind::right, "the child goes on with its CPU work", end.text);
  probe.expect_same(inherited, host, "the parent's tensor");
}

CONFORM_PROBE(first_use_on_another_thread) {
  const at::Tensor host = probe.host_values({8});
  probe.step("initialising and using the device on a new thread");
  const at::Tensor made = on_new_thread([&] {
    probe.backend().initialize();
    return at::empty({8}, probe.device()).copy_(host);
  });
  probe.step("reading its tensor after that thread has ended");
  probe.expect_same(made, host, "the tensor");
}

CONFORM_PROBE(use_from_many_threads) {
  constexpr int kThreads = 4;
  const at::Tensor hosts = probe.host_values({kThreads, 100, 64});
  const at::Tensor results = at::empty(hosts.sizes());
  probe.step("uploading, cloning and downloading on four threads");
  on_threads(kThreads, [&](int thread) {
    for (int64_t round = 0; round < hosts.size(1); ++round) {
      results[thread][round].copy_(at::empty({64}, probe.device()).copy_(hosts[thread][round]).clone());
    }
  });
  probe.expect_same(results, hosts, "what the threads read back");
}

CONFORM_PROBE(float_environment_is_kept) {
  const bool subnormals = keeps_subnormals();
  const int rounding = std::fegetround();
  probe.step("loading the backend", [&] { probe.backend().load(); });
  probe.backend().initialize();
  probe.read_back(probe.upload(probe.host_values({8})));
  probe.expect_equal(keeps_subnormals(), subnormals, "whether the CPU keeps subnormal numbers");
  probe.expect_equal(std::fegetround(), rounding, "the CPU's rounding mode");
}

CONFORM_PROBE(exit_with_leftovers) {
  Leftovers& leftovers = probe.flag("destroyed") ? destroyed_last : *never_destroyed;
  const at::Tensor host = probe.host_values({4, 64});
  const at::Tensor tensor = probe.upload(host);
  probe.expect_same(tensor[1], host[1], "a row of the tensor");
  leftovers.tensors = {tensor};
  if (probe.has("pinned_memory")) {
    leftovers.tensors.push_back(at::empty({4, 64}, at::TensorOptions().pinned_memory(true)).copy_(host));
  }
  probe.step("queueing work that nothing waits for");
  for (int round = 0; round < 64; ++round) {
    tensor.clone().copy_(leftovers.tensors.back(), /*non_blocking=*/true);
  }
  if (probe.has("events")) {
    leftovers.event.emplace(device_type()).record(probe.guard().getStream(probe.device()));
  }
}

}  // namespace conform
