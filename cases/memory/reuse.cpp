// Freed memory that queued work still needs.

#include "cases/memory/allocators.h"
#include "harness/probe/race.h"

namespace conform {
namespace {

using at::Tensor;

/// Shortens the search for a freed block.
void empty_device_cache() {
  if (c10::DeviceAllocator* allocator = device_allocator()) {
    allocator->emptyCache({0, 0});
  }
}

/// Frees `tensor`, and allocates until its block comes back. Returns that, or the last one tried.
Tensor free_and_reallocate(Race& race, Tensor& tensor, const std::function<Tensor()>& allocate) {
  const void* address = tensor.storage().data();
  tensor.reset();
  Tensor newcomer;
  for (int tries = 0; tries < 32; ++tries) {
    newcomer = race.keep(allocate());
    if (newcomer.storage().data() == address) {
      break;
    }
  }
  return newcomer;
}

void record_use(Probe& probe, const Tensor& tensor, c10::Stream user, c10::Stream idle) {
  const std::string route = probe.text("via");
  if (route == "guard") {
    probe.guard().recordDataPtrOnStream(tensor.storage().data_ptr(), user);
  } else if (route == "allocator") {
    device_allocator()->recordStream(tensor.storage().data_ptr(), user);
  } else if (route == "view") {
    tensor.narrow(0, 3, 2).record_stream(user);
  } else if (route == "several_streams") {
    for (const c10::Stream stream : {idle, user, idle}) {
      tensor.record_stream(stream);
    }
  } else {
    tensor.record_stream(user);
  }
}

}  // namespace

CONFORM_PROBE(has_record_stream) {
  const Tensor host = probe.host_values({64});
  const Tensor tensor = probe.upload(host);
  probe.step("record_stream");
  // The CPU fallback cannot serve it, and passes on the CPU's lack of a kernel.
  if (!probe.is_implemented([&] { tensor.record_stream(probe.guard().getNewStream(probe.device())); })) {
    probe.absent("record_stream has no kernel");
  }
  probe.expect_same(tensor, host, "the tensor");
}

CONFORM_PROBE(recorded_block_is_held) {
  expect_ordered(probe, "freeing a tensor that a side stream still reads", [&](Race& race, bool records) {
    empty_device_cache();
    const c10::Stream owner = race.current_stream(probe.device());
    const c10::Stream user = race.new_stream(probe.device());
    const c10::Stream idle = race.new_stream(probe.device());
    const Tensor wanted = race.values();
    const Tensor seen = race.settled(race.values());
    const Tensor junk = race.settled(race.values());
    Tensor tensor = probe.upload(wanted);
    race.finish(owner);
    {
      const OnStream on_user(user);
      race.hold_up(user);
      seen.copy_(tensor);
    }
    if (records) {
      record_use(probe, tensor, user, idle);
    }
    free_and_reallocate(race, tensor, [&] { return at::empty(junk.sizes(), probe.options()); }).copy_(junk);
    race.finish(owner);
    race.finish(user);
    return Reading{probe.read_back(seen), wanted};
  });
}

// The tensor is made, used and freed on one stream, so the user owes no record_stream.
CONFORM_PROBE(freed_block_waits_for_its_stream) {
  const std::string next = probe.text("next");
  expect_in_order(probe, "freeing a tensor that its own stream still reads", [&](Race& race) {
    empty_device_cache();
    const c10::Stream owner = race.chosen_stream(probe.device());
    const c10::Stream successor = next == "same_stream" ? owner : race.new_stream(probe.device());
    const Tensor wanted = race.values();
    const Tensor seen = race.settled(race.values());
    const OnStream on_owner(owner);
    Tensor tensor = probe.upload(wanted);
    race.hold_up(owner);
    seen.copy_(tensor);
    const OnStream on_successor(successor);
    bool empties = next == "empty_cache";
    const auto allocate = [&] {
      if (std::exchange(empties, false)) {
        empty_device_cache();
      }
      return at::empty(wanted.sizes(), probe.options());
    };
    free_and_reallocate(race, tensor, allocate).copy_(race.values());
    race.finish(successor);
    race.finish(owner);
    return Reading{probe.read_back(seen), wanted};
  });
}

CONFORM_PROBE(pinned_block_outlives_copy) {
  const bool uploads = probe.text("direction") == "upload";
  const int64_t first_row = probe.text("part") == "slice" ? 16 : 0;
  expect_in_order(probe, "freeing pinned memory that a non-blocking copy still uses", [&](Race& race) {
    if (host_allocator() != nullptr) {
      host_allocator()->empty_cache();
    }
    const c10::Stream stream = race.chosen_stream(probe.device());
    const Tensor sent = race.values();
    const Tensor on_device = race.settled(race.values());
    const auto allocate = [&] { return empty_pinned({first_row + 16, 16}).narrow(0, first_row, 16); };
    Tensor pinned = allocate().copy_(sent);
    {
      const OnStream on_stream(stream);
      race.hold_up(stream);
      uploads ? on_device.copy_(pinned, /*non_blocking=*/true)
              : pinned.copy_(on_device, /*non_blocking=*/true);
    }
    const Tensor written = race.values();
    const Tensor newcomer = free_and_reallocate(race, pinned, allocate).copy_(written);
    race.finish(stream);
    return uploads ? Reading{probe.read_back(on_device), sent} : Reading{newcomer.clone(), written};
  });
}

}  // namespace conform
