// The DeviceAllocator interface, behind the memory functions of torch.accelerator.

#include "cases/memory/allocators.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

using at::Tensor;
using c10::CachingAllocator::Stat;

constexpr int64_t kBytes = int64_t{4} << 20;
constexpr auto kAllPools = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);

Stat allocated(c10::Device device) {
  return device_allocator()->getDeviceStats(device.index()).allocated_bytes[kAllPools];
}

Stat reserved(c10::Device device) {
  return device_allocator()->getDeviceStats(device.index()).reserved_bytes[kAllPools];
}

Tensor block_on(c10::Device device, int64_t bytes = kBytes) { return at::empty({bytes / 4}, device); }

/// Lets a backend that holds tensors until their work is done drop those of earlier cases.
void settle(Probe& probe, c10::Device device) {
  probe.attempt([&] { probe.guard().synchronizeDevice(device.index()); });
  device_allocator()->emptyCache({0, 0});
}

void expect_at_least(Probe& probe, int64_t found, int64_t least, const std::string& what) {
  probe.expect(found >= least, c10::str(what, " is at least ", least), c10::str(what, " is ", found));
}

}  // namespace

CONFORM_PROBE(has_device_allocator) {
  if (device_allocator() == nullptr) {
    probe.absent("the allocator is not a DeviceAllocator");
  }
  const Tensor tensor = block_on(probe.device());
  probe.expect(device_allocator()->initialized(), "initialized() is true once a tensor exists");
}

CONFORM_PROBE(has_memory_statistics) {
  const Tensor tensor = block_on(probe.device());
  Stat bytes;
  probe.step("getDeviceStats");
  if (!probe.is_implemented([&] { bytes = allocated(probe.device()); }) ||
      (bytes.current == 0 && bytes.peak == 0 && bytes.allocated == 0 &&
       reserved(probe.device()).current == 0)) {
    probe.absent("the allocator counts no bytes");
  }
  expect_at_least(probe, bytes.current, kBytes, "the count of allocated bytes, with a 4 MiB tensor alive,");
}

CONFORM_PROBE(statistics_follow_tensors) {
  settle(probe, probe.device());
  const int64_t before = allocated(probe.device()).current;
  // An odd size shows a block that is counted rounded on the way in and exact on the way out.
  for (const int64_t bytes : {kBytes, int64_t{1004}, kBytes}) {
    probe.step(c10::str("allocating ", bytes, " bytes"));
    Tensor tensor = block_on(probe.device(), bytes);
    expect_at_least(probe, allocated(probe.device()).current - before, bytes,
                    "the growth in allocated bytes");
    probe.step("freeing them", [&] { tensor.reset(); });
    probe.expect_equal(allocated(probe.device()).current, before, "the count of allocated bytes");
  }
}

CONFORM_PROBE(statistics_are_per_device) {
  const Tensor opens_other = block_on(probe.other_device(), 4);
  const Tensor opens_this = block_on(probe.device(), 4);
  settle(probe, probe.other_device());
  settle(probe, probe.device());
  const int64_t here = allocated(probe.device()).current;
  const int64_t there = allocated(probe.other_device()).current;
  const Tensor tensor = probe.step("allocating 4 MiB", [&] { return block_on(probe.device()); });
  expect_at_least(probe, allocated(probe.device()).current - here, kBytes, "the growth on its device");
  probe.expect_equal(allocated(probe.other_device()).current, there, "the other device's count");
  block_on(probe.device());
  block_on(probe.other_device());
  const int64_t other_peak = allocated(probe.other_device()).peak;
  probe.step("resetPeakStats", [&] { device_allocator()->resetPeakStats(probe.device().index()); });
  probe.expect_equal(allocated(probe.device()).peak, allocated(probe.device()).current, "its device's peak");
  probe.expect_equal(allocated(probe.other_device()).peak, other_peak, "the other device's peak");
}

CONFORM_PROBE(peak_is_remembered) {
  settle(probe, probe.device());
  probe.step("allocating two blocks, freeing both, and allocating a small one");
  const int64_t highest = [&] {
    const std::array blocks = {block_on(probe.device()), block_on(probe.device())};
    return allocated(probe.device()).current;
  }();
  const Tensor small = block_on(probe.device(), 4);
  expect_at_least(probe, allocated(probe.device()).peak, highest, "the peak");
}

CONFORM_PROBE(peak_resets_to_current) {
  settle(probe, probe.device());
  const Tensor held = block_on(probe.device());
  block_on(probe.device());
  const int64_t current = allocated(probe.device()).current;
  probe.step("resetPeakStats", [&] { device_allocator()->resetPeakStats(probe.device().index()); });
  probe.expect_equal(allocated(probe.device()).current, current, "the count of allocated bytes");
  probe.expect_equal(allocated(probe.device()).peak, current, "the peak");
}

CONFORM_PROBE(totals_reset_to_zero) {
  settle(probe, probe.device());
  const Tensor held = block_on(probe.device());
  block_on(probe.device());
  const Stat before = allocated(probe.device());
  probe.step("resetAccumulatedStats",
             [&] { device_allocator()->resetAccumulatedStats(probe.device().index()); });
  const Stat after = allocated(probe.device());
  probe.expect_equal(after.allocated, 0, "the total allocated");
  probe.expect_equal(after.freed, 0, "the total freed");
  probe.expect_equal(after.current, before.current, "the count of allocated bytes");
  probe.expect_equal(after.peak, before.peak, "the peak");
}

CONFORM_PROBE(reserved_bytes_follow_the_cache) {
  settle(probe, probe.device());
  const int64_t before = reserved(probe.device()).current;
  {
    const Tensor tensor =
        probe.step("allocating 24 MiB", [&] { return block_on(probe.device(), 6 * kBytes); });
    expect_at_least(probe, reserved(probe.device()).current, allocated(probe.device()).current,
                    "the count of reserved bytes");
  }
  probe.step("freeing it and emptying the cache", [&] { device_allocator()->emptyCache({0, 0}); });
  const int64_t after = reserved(probe.device()).current;
  probe.expect(after <= before, c10::str("the reserved bytes are back at ", before),
               c10::str("they are ", after));
}

CONFORM_PROBE(empty_cache_keeps_tensors) {
  const Tensor host = probe.host_values({300});
  probe.upload(host.neg());
  const Tensor kept = probe.upload(host);
  probe.upload(host.neg());
  probe.step("emptyCache", [&] { device_allocator()->emptyCache({0, 0}); });
  const std::array newcomers = {probe.upload(host.neg()), probe.upload(host.neg())};
  probe.expect_same(kept, host, "a tensor that was alive");
}

CONFORM_PROBE(has_memory_info) {
  const Tensor tensor = block_on(probe.device());
  size_t total = 0;
  probe.step("getMemoryInfo");
  if (!probe.is_implemented(
          [&] { total = device_allocator()->getMemoryInfo(probe.device().index()).second; })) {
    probe.absent("getMemoryInfo is not implemented");
  }
  probe.expect(total > 0, "the device has some memory");
}

// Other processes may use the device, so nothing is asked of how the free bytes change.
CONFORM_PROBE(memory_info_is_plausible) {
  const Tensor tensor = probe.upload(at::empty({kBytes / 4}).zero_());
  probe.step("getMemoryInfo, with 4 MiB in use");
  const auto [free, total] = device_allocator()->getMemoryInfo(probe.device().index());
  probe.expect(free <= total && total >= kBytes, "it gives the free bytes, then the total",
               c10::str("it gives ", free, " and ", total));
}

}  // namespace conform
