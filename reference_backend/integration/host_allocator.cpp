#include "reference_backend/integration/host_allocator.h"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/hooks.h"
#include "reference_backend/runtime/device.h"
#include "reference_backend/runtime/memory.h"

namespace openreg::reference {
namespace {

struct Block {
  std::size_t size = 0;
  std::vector<runtime::Stream> streams;  ///< That used the block while it was live.
  std::vector<runtime::Event> uses;      ///< The end of each of them when it was freed.
};

struct Cache {
  std::mutex mutex;
  std::map<void*, Block> blocks;  ///< Live and free, by address.
  std::multimap<std::size_t, void*> free_by_size;
  at::HostStats stats;

  std::array<at::Stat*, 4> counters() {
    return {&stats.active_requests, &stats.active_bytes, &stats.allocations, &stats.allocated_bytes};
  }

  void* take_free(std::size_t size) {
    const auto [begin, end] = free_by_size.equal_range(size);
    for (auto entry = begin; entry != end; ++entry) {
      void* pointer = entry->second;
      auto& uses = blocks.at(pointer).uses;
      if (std::ranges::all_of(uses, &runtime::Event::is_reached)) {
        uses.clear();
        free_by_size.erase(entry);
        return pointer;
      }
    }
    return nullptr;
  }

  void* take_new(std::size_t size) {
    void* pointer = nullptr;
    try {
      pointer = runtime::pinned_malloc(size);
    } catch (const runtime::Error& error) {
      TORCH_CHECK_WITH(OutOfMemoryError, error.code() != runtime::ErrorCode::out_of_memory, error.what());
      throw;
    }
    blocks[pointer].size = size;
    ++stats.num_host_alloc;
    stats.allocations.increase(1);
    stats.allocated_bytes.increase(size);
    return pointer;
  }
};

Cache& shared_cache() {
  runtime::initialize();
  static auto* const cache = new Cache;
  return *cache;
}

std::size_t block_size(std::size_t bytes) {
  // Doubling a large request would waste more than reuse saves.
  constexpr std::size_t largest_rounded = std::size_t{64} << 20;
  return bytes <= largest_rounded ? std::bit_ceil(bytes) : bytes;
}

}  // namespace

c10::DataPtr HostAllocator::allocate(size_t bytes) {
  lazy_init();
  void* pointer = nullptr;
  if (bytes > 0) {
    const std::size_t size = block_size(bytes);
    Cache& cache = shared_cache();
    const std::lock_guard lock(cache.mutex);
    pointer = cache.take_free(size);
    if (pointer == nullptr) {
      pointer = cache.take_new(size);
    }
    cache.stats.active_requests.increase(1);
    cache.stats.active_bytes.increase(size);
  }
  return {pointer, pointer, raw_deleter(), c10::kCPU};
}

c10::DeleterFnPtr HostAllocator::raw_deleter() const { return free_pinned_block; }

void HostAllocator::copy_data(void* destination, const void* source, std::size_t bytes) const {
  default_copy_data(destination, source, bytes);
}

bool HostAllocator::record_event(void* pointer, void* /*context*/, c10::Stream stream) {
  Cache& cache = shared_cache();
  const std::lock_guard lock(cache.mutex);
  const auto after = cache.blocks.upper_bound(pointer);
  if (after == cache.blocks.begin()) {
    return false;
  }
  auto& [start, block] = *std::prev(after);
  if (reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(start) >= block.size) {
    return false;
  }
  const runtime::Stream user = to_runtime(stream);
  if (std::ranges::count(block.streams, user) == 0) {
    block.streams.push_back(user);
  }
  return true;
}

void HostAllocator::empty_cache() {
  if (!runtime::is_initialized()) {
    return;
  }
  Cache& cache = shared_cache();
  const std::lock_guard lock(cache.mutex);
  for (const auto& [size, pointer] : std::exchange(cache.free_by_size, {})) {
    runtime::pinned_free(pointer);
    cache.blocks.erase(pointer);
    ++cache.stats.num_host_free;
    cache.stats.allocations.decrease(1);
    cache.stats.allocated_bytes.decrease(size);
  }
}

at::HostStats HostAllocator::get_stats() {
  Cache& cache = shared_cache();
  const std::lock_guard lock(cache.mutex);
  return cache.stats;
}

void HostAllocator::reset_accumulated_stats() {
  Cache& cache = shared_cache();
  const std::lock_guard lock(cache.mutex);
  std::ranges::for_each(cache.counters(), &at::Stat::reset_accumulated);
  cache.stats.num_host_alloc = 0;
  cache.stats.num_host_free = 0;
}

void HostAllocator::reset_peak_stats() {
  Cache& cache = shared_cache();
  const std::lock_guard lock(cache.mutex);
  std::ranges::for_each(cache.counters(), &at::Stat::reset_peak);
}

void free_pinned_block(void* pointer) {
  if (pointer == nullptr || runtime::is_in_bad_fork()) {
    return;
  }
  Cache& cache = shared_cache();
  const std::lock_guard lock(cache.mutex);
  Block& block = cache.blocks.at(pointer);
  for (const runtime::Stream stream : std::exchange(block.streams, {})) {
    block.uses.emplace_back().record(stream);
  }
  cache.free_by_size.emplace(block.size, pointer);
  cache.stats.active_requests.decrease(1);
  cache.stats.active_bytes.decrease(block.size);
}

}  // namespace openreg::reference
