#include "reference_backend/integration/device_pool.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "reference_backend/integration/guard.h"
#include "reference_backend/runtime/capture.h"
#include "reference_backend/runtime/device.h"
#include "reference_backend/runtime/memory.h"

namespace openreg::reference {
namespace {

using c10::CachingAllocator::format_size;
using c10::CachingAllocator::Stat;
using c10::CachingAllocator::StatArray;
using c10::CachingAllocator::StatType;

constexpr std::size_t largest_small_block = std::size_t{1} << 20;

// Device memory is really the host's, so the cache does not wait for the device to fill up.
constexpr int64_t max_cached_bytes = int64_t{1} << 30;

Stat& total(StatArray& stats) { return stats[static_cast<size_t>(StatType::AGGREGATE)]; }

Stat& pool_of(StatArray& stats, std::size_t block_size) {
  const StatType pool = block_size <= largest_small_block ? StatType::SMALL_POOL : StatType::LARGE_POOL;
  return stats[static_cast<size_t>(pool)];
}

void increase(StatArray& stats, std::size_t block_size, std::size_t amount) {
  total(stats).increase(amount);
  pool_of(stats, block_size).increase(amount);
}

void decrease(StatArray& stats, std::size_t block_size, std::size_t amount) {
  total(stats).decrease(amount);
  pool_of(stats, block_size).decrease(amount);
}

// A reused block often holds the very result that a kernel is about to compute, which would hide a
// kernel that writes nothing. Only a block that no queued work can still need may be overwritten.
void poison_if_idle(void* pointer, std::size_t size, runtime::Stream stream) {
  runtime::Event now;
  now.record(stream);
  if (size <= largest_small_block && now.is_reached()) {
    std::memset(runtime::task_address(pointer), runtime::poison_byte, size);
  }
}

}  // namespace

DevicePool& DevicePool::of(int device) {
  runtime::initialize();
  runtime::check_device(device);
  static const auto pools = [] {
    std::array<DevicePool*, runtime::max_devices> all{};
    for (int index = 0; index < runtime::device_count(); ++index) {
      all[index] = new DevicePool(index);
    }
    return all;
  }();
  return *pools[device];
}

void* DevicePool::allocate(std::size_t bytes, runtime::Stream stream) {
  const std::lock_guard lock(mutex_);
  if (bytes > runtime::config().memory_bytes) {
    fail_out_of_memory(bytes);
  }
  constexpr std::size_t step = runtime::allocation_alignment;
  const std::size_t size = (bytes + step - 1) / step * step;

  cache_finished_blocks();
  const c10::MempoolId_t pool = pool_for(stream);
  std::optional<Block> block = take_cached(size, stream, pool);
  if (!block) {
    block = take_new(size, stream);
  }
  block->requested = bytes;
  block->pool = pool;

  increase(stats_.allocation, block->size, 1);
  increase(stats_.allocated_bytes, block->size, block->size);
  increase(stats_.active, block->size, 1);
  increase(stats_.active_bytes, block->size, block->size);
  increase(stats_.requested_bytes, block->size, bytes);
  report_to_profiler(block->pointer, static_cast<int64_t>(block->size));
  return live_.emplace(block->pointer, *block).first->first;
}

void DevicePool::release(void* pointer) {
  const std::lock_guard lock(mutex_);
  auto entry = live_.extract(pointer);
  TORCH_CHECK(!entry.empty(), "openreg: ", pointer, " is not a live block of device memory");
  Block& block = entry.mapped();
  decrease(stats_.allocation, block.size, 1);
  decrease(stats_.allocated_bytes, block.size, block.size);
  report_to_profiler(pointer, -static_cast<int64_t>(block.size));

  if (block.other_streams.empty()) {
    cache(block);
    return;
  }
  std::vector<runtime::Event> last_uses;
  for (const runtime::Stream stream : block.other_streams) {
    last_uses.emplace_back().record(stream);
  }
  held_.push_back({std::move(block), std::move(last_uses)});
}

void DevicePool::record_use(void* pointer, runtime::Stream stream) {
  const std::lock_guard lock(mutex_);
  const auto entry = live_.find(pointer);
  if (entry == live_.end()) {
    return;
  }
  Block& block = entry->second;
  if (stream != block.stream && std::ranges::count(block.other_streams, stream) == 0) {
    block.other_streams.push_back(stream);
  }
}

void DevicePool::add_graph(std::uint64_t capture, c10::MempoolId_t pool) {
  const std::lock_guard lock(mutex_);
  graph_pools_.emplace(capture, pool);
}

void DevicePool::remove_graph(std::uint64_t capture) {
  const std::lock_guard lock(mutex_);
  graph_pools_.erase(capture);
}

void DevicePool::empty_cache() {
  const std::lock_guard lock(mutex_);
  free_cached_blocks();
}

DevicePool::Stats DevicePool::stats() {
  const std::lock_guard lock(mutex_);
  cache_finished_blocks();
  return stats_;
}

void DevicePool::edit_stats(const std::function<void(Stats&)>& edit) {
  const std::lock_guard lock(mutex_);
  edit(stats_);
}

c10::MempoolId_t DevicePool::pool_for(runtime::Stream stream) const {
  const auto graph =
      graph_pools_.empty() ? graph_pools_.end() : graph_pools_.find(runtime::capture_id(stream));
  return graph == graph_pools_.end() ? c10::MempoolId_t() : graph->second;
}

std::optional<DevicePool::Block> DevicePool::take_cached(std::size_t size, runtime::Stream stream,
                                                         c10::MempoolId_t pool) {
  const auto best = cached_.lower_bound({pool, stream.id, size});
  if (best == cached_.end() || best->first > std::tuple(pool, stream.id, size + size / 8)) {
    return std::nullopt;
  }
  Block block{.pointer = best->second, .size = std::get<std::size_t>(best->first), .stream = stream};
  cached_.erase(best);
  // A graph's block may be in use by a replay on any stream.
  if (pool == c10::MempoolId_t()) {
    poison_if_idle(block.pointer, block.size, stream);
  }
  return block;
}

DevicePool::Block DevicePool::take_new(std::size_t size, runtime::Stream stream) {
  if (total(stats_.reserved_bytes).current - total(stats_.allocated_bytes).current > max_cached_bytes) {
    free_cached_blocks();
  }
  void* pointer = try_device_malloc(size);
  if (pointer == nullptr) {
    ++stats_.num_alloc_retries;
    free_cached_blocks();
    pointer = try_device_malloc(size);
  }
  if (pointer == nullptr) {
    fail_out_of_memory(size);
  }
  ++stats_.num_device_alloc;
  increase(stats_.segment, size, 1);
  increase(stats_.reserved_bytes, size, size);
  return {.pointer = pointer, .size = size, .stream = stream};
}

void* DevicePool::try_device_malloc(std::size_t size) const {
  try {
    return runtime::device_malloc(device_, size);
  } catch (const runtime::Error& error) {
    if (error.code() != runtime::ErrorCode::out_of_memory) {
      throw;
    }
    return nullptr;
  }
}

void DevicePool::fail_out_of_memory(std::size_t bytes) {
  ++stats_.num_ooms;
  const runtime::MemoryInfo memory = runtime::memory_info(device_);
  const int64_t allocated = total(stats_.allocated_bytes).current;
  c10::reportOutOfMemoryToProfiler(static_cast<int64_t>(bytes), allocated,
                                   total(stats_.reserved_bytes).current, device_at(device_));
  TORCH_CHECK_WITH(OutOfMemoryError, false, "openreg: out of memory. Tried to allocate ", format_size(bytes),
                   " on ", device_at(device_), ", which has ", format_size(memory.free), " free of ",
                   format_size(memory.total), "; tensors hold ", format_size(allocated),
                   ". OPENREG_REFERENCE_MEMORY sets the size of a device.");
}

void DevicePool::cache(const Block& block) {
  decrease(stats_.active, block.size, 1);
  decrease(stats_.active_bytes, block.size, block.size);
  decrease(stats_.requested_bytes, block.size, block.requested);
  cached_.emplace(std::tuple(block.pool, block.stream.id, block.size), block.pointer);
}

void DevicePool::cache_finished_blocks() {
  held_.remove_if([this](const HeldBlock& held) {
    const bool finished = std::ranges::all_of(held.last_uses, &runtime::Event::is_reached);
    if (finished) {
      cache(held.block);
    }
    return finished;
  });
}

void DevicePool::free_cached_blocks() {
  if (!held_.empty()) {
    // A recorded stream may belong to any device.
    for (int device = 0; device < runtime::device_count(); ++device) {
      runtime::drain_device(device);
    }
    ++stats_.num_sync_all_streams;
    cache_finished_blocks();
  }
  for (const auto& [key, pointer] : std::exchange(cached_, {})) {
    const auto& [pool, stream, size] = key;
    if (std::ranges::any_of(graph_pools_, [&](const auto& graph) { return graph.second == pool; })) {
      cached_.emplace(key, pointer);
      continue;
    }
    runtime::device_free(pointer);
    ++stats_.num_device_free;
    decrease(stats_.segment, size, 1);
    decrease(stats_.reserved_bytes, size, size);
  }
}

void DevicePool::report_to_profiler(void* pointer, int64_t change) {
  c10::reportMemoryUsageToProfiler(pointer, change, total(stats_.allocated_bytes).current,
                                   total(stats_.reserved_bytes).current, device_at(device_));
}

}  // namespace openreg::reference
