#include "reference_backend/integration/allocator.h"

#include "reference_backend/integration/device_pool.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/parts.h"
#include "reference_backend/runtime/device.h"
#include "reference_backend/runtime/memory.h"

namespace openreg::reference {
namespace {

using c10::CachingAllocator::Stat;

void reset_each(DevicePool::Stats& stats, void (Stat::*reset)()) {
  for (auto* by_pool : {&stats.allocation, &stats.segment, &stats.active, &stats.allocated_bytes,
                        &stats.reserved_bytes, &stats.active_bytes, &stats.requested_bytes}) {
    for (Stat& stat : *by_pool) {
      (stat.*reset)();
    }
  }
}

}  // namespace

c10::DataPtr Allocator::allocate(size_t bytes) {
  const c10::Device device = installed().guard->getDevice();
  DevicePool& pool = DevicePool::of(device.index());
  void* pointer = bytes == 0 ? nullptr : pool.allocate(bytes, current_stream(device));
  return {pointer, pointer, raw_deleter(), device};
}

c10::DeleterFnPtr Allocator::raw_deleter() const { return free_device_block; }

void Allocator::copy_data(void* destination, const void* source, std::size_t bytes) const {
  if (bytes > 0) {
    const auto device = runtime::device_of(source);
    TORCH_CHECK(device, "openreg: ", source, " does not point to device memory");
    // The new block may have been freed with work queued on it, on another device's stream.
    if (const auto target = runtime::device_of(destination); target && target != device) {
      runtime::synchronize(current_stream(device_at(*target)));
    }
    runtime::memcpy_sync(destination, source, bytes, current_stream(device_at(*device)));
  }
}

bool Allocator::initialized() { return runtime::is_initialized(); }

void Allocator::emptyCache(c10::MempoolId_t /*pool*/) {
  if (runtime::is_initialized()) {
    for (int device = 0; device < runtime::device_count(); ++device) {
      DevicePool::of(device).empty_cache();
    }
  }
}

void Allocator::recordStream(const c10::DataPtr& data, c10::Stream stream) {
  const runtime::Stream user = to_runtime(stream);
  if (const auto device = runtime::device_of(data.get())) {
    DevicePool::of(*device).record_use(data.get(), user);
  }
}

c10::CachingDeviceAllocator::DeviceStats Allocator::getDeviceStats(c10::DeviceIndex index) {
  return DevicePool::of(resolve_index(index)).stats();
}

void Allocator::resetAccumulatedStats(c10::DeviceIndex index) {
  DevicePool::of(resolve_index(index)).edit_stats([](DevicePool::Stats& stats) {
    reset_each(stats, &Stat::reset_accumulated);
    stats.num_alloc_retries = 0;
    stats.num_ooms = 0;
    stats.num_sync_all_streams = 0;
    stats.num_device_alloc = 0;
    stats.num_device_free = 0;
  });
}

void Allocator::resetPeakStats(c10::DeviceIndex index) {
  DevicePool::of(resolve_index(index)).edit_stats([](DevicePool::Stats& stats) {
    reset_each(stats, &Stat::reset_peak);
  });
}

std::pair<size_t, size_t> Allocator::getMemoryInfo(c10::DeviceIndex index) {
  const runtime::MemoryInfo memory = runtime::memory_info(resolve_index(index));
  return {memory.free, memory.total};
}

void free_device_block(void* pointer) {
  // A forked child drops the tensors that it inherited, and a deleter must not throw.
  if (const auto device = runtime::device_of(pointer); device && !runtime::is_in_bad_fork()) {
    DevicePool::of(*device).release(pointer);
  }
}

void record_use(const c10::DataPtr& data, c10::Stream stream) {
  if (auto* allocator = dynamic_cast<c10::DeviceAllocator*>(installed().allocator)) {
    allocator->recordStream(data, stream);
  }
}

void record_stream(at::Tensor& self, at::Stream stream) { record_use(self.storage().data_ptr(), stream); }

}  // namespace openreg::reference
