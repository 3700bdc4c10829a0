#include <ATen/Context.h>
#include <ATen/ops/from_blob.h>

#include "cases/memory/allocators.h"
#include "harness/probe/probe.h"

namespace conform {

using at::Tensor;

CONFORM_PROBE(pin_copies_to_pinned_memory) {
  const Tensor host = probe.host_values({5, 7});
  const Tensor pinned = probe.step("pin_memory", [&] { return host.pin_memory(); });
  probe.expect_on(pinned, c10::kCPU, "the result");
  probe.expect_equal(pinned.is_pinned(), true, "is_pinned() of the result");
  probe.expect_same(pinned, host, "the result");
  probe.expect_same(probe.upload(pinned), host, "its upload");
}

CONFORM_PROBE(pinned_factory_takes_any_length) {
  const int64_t length = probe.integer("length");
  const Tensor host = probe.host_small({length});
  probe.step("empty with pin_memory");
  const Tensor first = empty_pinned({length}).copy_(host);
  const Tensor second = empty_pinned({length}).zero_();
  probe.expect(length == 0 || first.is_pinned(), "the tensor is pinned");
  probe.expect_same(first, host, "the first of two pinned tensors");
}

// Some drivers answer the question with an error, which stays set for the next call to find.
CONFORM_PROBE(pageable_is_not_pinned) {
  const Tensor pinned = empty_pinned({64});
  for (const int64_t length : {64, 1 << 18}) {
    probe.step("is_pinned on an ordinary tensor");
    probe.expect_equal(at::empty({length}).is_pinned(), false, "is_pinned()");
  }
  const Tensor host = probe.host_values({64});
  probe.step("using the device afterwards");
  probe.expect_same(probe.upload(host).clone(), host, "a copy on the device");
}

// A slice asks about its storage's first byte, so only the wrapped addresses are truly interior.
CONFORM_PROBE(interior_is_pinned) {
  const Tensor pinned = empty_pinned({3000});
  probe.expect_equal(pinned.narrow(0, 5, 10).is_pinned(), true, "is_pinned() of a slice");
  for (const size_t offset : {size_t{2}, size_t{4096}, pinned.nbytes() - 1}) {
    probe.step(c10::str("wrapping the address ", offset, " bytes into a pinned block"));
    const Tensor inside = at::from_blob(static_cast<char*>(pinned.data_ptr()) + offset, {1}, at::kByte);
    probe.expect_equal(inside.is_pinned(), true, "is_pinned()");
  }
}

CONFORM_PROBE(download_is_pinned) {
  const Tensor host = probe.host_values({64});
  const Tensor tensor = probe.upload(host);
  probe.step("a non-blocking move to the host");
  const Tensor moved = tensor.to(at::TensorOptions(c10::kCPU), /*non_blocking=*/true);
  probe.guard().getStream(probe.device()).synchronize();
  probe.expect_equal(moved.is_pinned(), true, "is_pinned() of the result");
}

CONFORM_PROBE(has_host_allocator) {
  if (host_allocator() == nullptr) {
    probe.absent("no HostAllocator is registered");
  }
  probe.step("allocating from the HostAllocator");
  const c10::DataPtr block = host_allocator()->allocate(64);
  probe.expect(block.device().is_cpu() && at::globalContext().isPinnedPtr(block.get(), device_type()),
               "its block is pinned host memory");
}

CONFORM_PROBE(empty_host_cache_keeps_tensors) {
  const Tensor host = probe.host_values({300});
  const Tensor kept = host.pin_memory();
  empty_pinned({300});
  probe.step("empty_cache", [&] { host_allocator()->empty_cache(); });
  const std::array newcomers = {empty_pinned({300}).zero_(), empty_pinned({300}).zero_()};
  probe.expect_equal(kept.is_pinned(), true, "is_pinned() of a tensor that was alive");
  probe.expect_same(kept, host, "that tensor");
}

CONFORM_PROBE(host_statistics_follow_blocks) {
  constexpr int64_t kBytes = int64_t{1} << 20;
  const auto held = [] { return host_allocator()->get_stats().allocated_bytes.current; };
  Tensor pinned = probe.step("pinning 1 MiB", [&] { return empty_pinned({kBytes / 4}); });
  const int64_t with_block = held();
  probe.expect(with_block >= kBytes, "the allocator counts the block",
               c10::str("it counts ", with_block, " bytes"));
  probe.step("freeing it and emptying the cache");
  pinned.reset();
  host_allocator()->empty_cache();
  probe.expect(held() <= with_block - kBytes, "the count drops by the block",
               c10::str("it went from ", with_block, " to ", held(), " bytes"));
}

}  // namespace conform
