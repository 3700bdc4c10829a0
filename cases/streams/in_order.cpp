// The order that kernels and copies keep with no wait from the user.

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <cstring>

#include "harness/base/errors.h"
#include "harness/probe/race.h"

namespace conform {
namespace {

using at::Tensor;

/// Applies to host and device tensors alike.
Tensor operate(const std::string& name, const Tensor& tensor, const Tensor& host) {
  const std::map<std::string, std::function<Tensor()>> operators = {
      {"clone", [&] { return tensor.clone(); }},
      {"strided_copy", [&] { return tensor.t().contiguous(); }},
      {"upload", [&] { return tensor.copy_(host); }},
      {"fill", [&] { return tensor.fill_(3); }},
      {"zero", [&] { return tensor.zero_(); }},
      {"add", [&] { return tensor.add(tensor); }},
      {"mm", [&] { return tensor.mm(tensor); }},
      {"cumsum", [&] { return tensor.cumsum(0); }},
      {"resize", [&] { return tensor.resize_({64, 16}).narrow(0, 0, 16); }}};
  if (!operators.contains(name)) {
    throw HarnessError("no operator is named " + name);
  }
  return operators.at(name)();
}

Tensor read_by(const std::string& route, const Tensor& tensor) {
  if (route == "item") {
    return at::empty({}).fill_(tensor.select(0, 0).select(0, 0).item());
  }
  if (route == "cast") {
    return at::empty(tensor.sizes(), at::kDouble).zero_().copy_(tensor).clone();
  }
  const Tensor host = at::empty(tensor.sizes(), at::TensorOptions().pinned_memory(route == "pinned")).zero_();
  return host.copy_(route == "strided" ? tensor.t() : tensor).clone();
}

}  // namespace

CONFORM_PROBE(kernel_follows_stream) {
  const std::string name = probe.text("op");
  expect_in_order(probe, name + " behind a queued write", [&](Race& race) {
    const c10::Stream stream = race.chosen_stream(probe.device());
    const Tensor written = race.values();
    const Tensor other = race.values();
    const Tensor source = race.settled(written);
    const OnStream on_stream(stream);
    // Made on its stream, since resize_ frees its block.
    const Tensor slot = race.settled(race.values());
    race.hold_up(stream);
    const Tensor result = race.keep(operate(name, slot.copy_(source), other));
    return Reading{probe.read_back(result), operate(name, written.clone(), other)};
  });
}

CONFORM_PROBE(blocking_read_waits) {
  const std::string route = probe.text("read");
  expect_in_order(probe, "a blocking read (" + route + ") behind a queued write", [&](Race& race) {
    const c10::Stream stream = race.chosen_stream(probe.device());
    const Tensor written = race.values();
    const Tensor source = race.settled(written);
    const Tensor slot = race.settled(written.neg());
    const OnStream on_stream(stream);
    race.hold_up(stream);
    return Reading{read_by(route, slot.copy_(source)), read_by(route, written)};
  });
}

CONFORM_PROBE(blocking_upload_has_read) {
  expect_in_order(probe, "overwriting the source of a blocking upload", [&](Race& race) {
    const c10::Stream stream = race.chosen_stream(probe.device());
    const Tensor wanted = race.values();
    const auto options = at::TensorOptions().pinned_memory(probe.text("memory") == "pinned");
    const Tensor host = race.keep(at::empty(wanted.sizes(), options).copy_(wanted));
    const Tensor slot = race.settled(race.values());
    const OnStream on_stream(stream);
    race.hold_up(stream);
    slot.copy_(host);
    host.zero_();
    return Reading{probe.read_back(slot), wanted};
  });
}

// The source's deleter wipes it, as the next user of that memory would. A backend may hold on to the
// tensor instead of staging its bytes.
CONFORM_PROBE(upload_outlives_source) {
  expect_in_order(probe, "dropping the pageable source of a non-blocking upload", [&](Race& race) {
    const c10::Stream stream = race.chosen_stream(probe.device());
    const Tensor wanted = race.values();
    const Tensor memory = race.keep(wanted.to(probe.dtype("host_dtype"), false, /*copy=*/true));
    const Tensor slot = race.settled(race.values());
    const auto wipe = [memory](void* data) { std::memset(data, 0, memory.nbytes()); };
    const OnStream on_stream(stream);
    race.hold_up(stream);
    slot.copy_(at::from_blob(memory.data_ptr(), memory.sizes(), wipe, memory.options()),
               /*non_blocking=*/true);
    return Reading{probe.read_back(slot), wanted};
  });
}

// Whichever stream carries the copy, the other one is out of step with it unless both are joined.
CONFORM_PROBE(peer_copy_is_ordered) {
  const bool sender_is_late = probe.text("late") == "sender";
  expect_in_order(probe, "a copy between devices, with a late " + probe.text("late"), [&](Race& race) {
    const c10::Stream sender = race.chosen_stream(probe.other_device());
    const c10::Stream receiver = race.chosen_stream(probe.device());
    const Tensor wanted = race.values();
    const Tensor fresh = race.settled(wanted, probe.other_device());
    const Tensor source = race.settled(race.values(), probe.other_device());
    const Tensor later = race.settled(race.values(), probe.other_device());
    const Tensor earlier = race.settled(race.values());
    const Tensor destination = race.settled(race.values());
    const OnStream on_sender(sender);
    const OnStream on_receiver(receiver);
    race.hold_up(sender_is_late ? sender : receiver);
    source.copy_(fresh);
    destination.copy_(earlier);
    destination.copy_(source, probe.flag("non_blocking"));
    source.copy_(later);
    if (!sender_is_late) {
      race.finish(sender);
    }
    return Reading{probe.read_back(destination), wanted};
  });
}

}  // namespace conform
