// What every allocator owes, caching or not.

#include <ATen/ops/empty.h>
#include <c10/core/Allocator.h>

#include "harness/probe/probe.h"

namespace conform {
namespace {

using at::Tensor;

/// More than any address space holds, with low bits that look harmless once cut to 32.
constexpr int64_t kImpossibleCount = (int64_t{1} << 56) + 64;

void expect_device_works(Probe& probe, const Tensor& survivor, const Tensor& host) {
  probe.step("using the device afterwards");
  probe.expect_same(survivor, host, "a tensor from before");
  const Tensor fresh = probe.host_values({300});
  probe.expect_same(probe.upload(fresh).clone(), fresh, "a new tensor");
}

}  // namespace

// The lengths lie either side of the usual size classes. The second round fills the holes of the first.
CONFORM_PROBE(live_blocks_are_disjoint) {
  std::vector<std::pair<Tensor, Tensor>> live;
  for (int round = 0; round < 2; ++round) {
    probe.step("allocating and writing tensors of many sizes");
    for (const int64_t length : {1, 3, 16, 17, 127, 128, 129, 1023, 1025, 16385, 262145}) {
      const Tensor values = probe.host_small({length});
      for (int twin = 0; twin < 3; ++twin) {
        const Tensor host = values.add(static_cast<int64_t>(live.size()) * 16);
        live.emplace_back(probe.upload(host), host);
      }
    }
    for (const auto& [tensor, host] : live) {
      probe.expect_same(tensor, host, c10::str("a tensor of ", host.nbytes(), " bytes"));
    }
    std::erase_if(live, [position = 0](const auto& /*entry*/) mutable { return ++position % 2 == 0; });
  }
}

CONFORM_PROBE(block_is_tagged) {
  const c10::Device current = probe.guard().getDevice();
  probe.step(c10::str("allocate(", probe.integer("bytes"), ") with ", current, " current"));
  const c10::DataPtr block = c10::GetAllocator(device_type())->allocate(probe.integer("bytes"));
  probe.expect(same_device(block.device(), current), "the block is tagged " + current.str(),
               "it is tagged " + block.device().str());
}

CONFORM_PROBE(raw_deleter_matches) {
  c10::Allocator* allocator = c10::GetAllocator(device_type());
  const c10::DeleterFnPtr deleter = allocator->raw_deleter();
  for (const size_t bytes : {size_t{1}, size_t{4096}, size_t{4} << 20}) {
    probe.step(c10::str("allocate(", bytes, ")"));
    const c10::DataPtr block = allocator->allocate(bytes);
    probe.expect(allocator->raw_deleter() == deleter, "raw_deleter() is constant");
    probe.expect(deleter == nullptr || block.get_deleter() == deleter,
                 "raw_deleter() is null or the block's own");
  }
}

// A backend that allocates at first use may refuse only then.
CONFORM_PROBE(impossible_size_is_survived) {
  const Tensor host = probe.host_values({64});
  const Tensor survivor = probe.upload(host);
  probe.step("asking for 256 PiB, and writing to the end if that is granted");
  probe.attempt([&] {
    const Tensor granted = at::empty({kImpossibleCount}, probe.options());
    probe.read_back(granted.narrow(0, kImpossibleCount - 64, 64).copy_(host.neg()));
  });
  expect_device_works(probe, survivor, host);
}

CONFORM_PROBE(impossible_size_is_out_of_memory) {
  probe.expect_raises(
      "asking for 256 PiB", [&] { at::empty({kImpossibleCount}, probe.options()); }, "OutOfMemoryError");
}

CONFORM_PROBE(full_device_recovers) {
  constexpr int64_t kBlockCount = int64_t{16} << 20;
  constexpr size_t kMostBlocks = 16384;
  const Tensor host = probe.host_values({64});
  const Tensor survivor = probe.upload(host);
  const auto fill_device = [&](int64_t count) {
    std::vector<Tensor> blocks;
    while (!probe.attempt([&] { blocks.push_back(at::empty({count}, probe.options())); })) {
      if (blocks.size() == kMostBlocks) {
        probe.skip(SkipKind::not_applicable,
                   "the device grants a terabyte, so it must allocate at first use");
      }
    }
    return static_cast<int64_t>(blocks.size()) * count;
  };
  const int64_t first =
      probe.step("filling the device with 64 MiB blocks", [&] { return fill_device(kBlockCount); });
  expect_device_works(probe, survivor, host);
  // No cached block fits the new size. The margin is for fragments and the device's other users.
  const int64_t second =
      probe.step("filling it again with 96 MiB blocks", [&] { return fill_device(kBlockCount * 3 / 2); });
  probe.expect(second + kBlockCount > first / 2, "at least half as much fits the second time",
               c10::str(first * 4, " bytes fitted at first, and then ", second * 4));
}

}  // namespace conform
