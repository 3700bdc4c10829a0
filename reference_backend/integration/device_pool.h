// The cache of one device's memory, behind the allocator.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "reference_backend/runtime/stream.h"

namespace openreg::reference {

/// A freed block may still be in use by queued work. It is therefore reused only on the stream that it
/// was allocated for, where order makes that safe, and only once every other stream recorded for it has
/// passed the point of the free. Blocks are never split. What a graph allocates is kept apart, by the pool of
/// that graph. Thread-safe.
class DevicePool {
 public:
  using Stats = c10::CachingDeviceAllocator::DeviceStats;

  /// Pools last as long as the process, because a DataPtr's deleter is a plain function.
  static DevicePool& of(int device);

  /// `bytes` is above 0. Throws c10::OutOfMemoryError if emptying the cache does not make room.
  void* allocate(std::size_t bytes, runtime::Stream stream);
  void release(void* pointer);

  /// Ignores a pointer that is not the start of a live block.
  void record_use(void* pointer, runtime::Stream stream);

  /// What the streams of that capture allocate comes from `pool`, which lasts until its last graph is
  /// removed.
  void add_graph(std::uint64_t capture, c10::MempoolId_t pool);
  void remove_graph(std::uint64_t capture);

  void empty_cache();

  Stats stats();

  /// Calls `edit` on the statistics, under the lock.
  void edit_stats(const std::function<void(Stats&)>& edit);

 private:
  struct Block {
    void* pointer = nullptr;
    std::size_t size = 0;
    std::size_t requested = 0;
    runtime::Stream stream;
    c10::MempoolId_t pool;  ///< Zeros, unless it is a graph's.
    std::vector<runtime::Stream> other_streams;
  };

  struct HeldBlock {
    Block block;
    std::vector<runtime::Event> last_uses;
  };

  explicit DevicePool(int device) : device_(device) {}

  c10::MempoolId_t pool_for(runtime::Stream stream) const;
  std::optional<Block> take_cached(std::size_t size, runtime::Stream stream, c10::MempoolId_t pool);
  Block take_new(std::size_t size, runtime::Stream stream);
  void* try_device_malloc(std::size_t size) const;
  [[noreturn]] void fail_out_of_memory(std::size_t bytes);
  void cache(const Block& block);
  void cache_finished_blocks();
  void free_cached_blocks();
  void report_to_profiler(void* pointer, int64_t change);

  const int device_;
  std::mutex mutex_;
  std::unordered_map<void*, Block> live_;
  std::list<HeldBlock> held_;
  std::multimap<std::tuple<c10::MempoolId_t, int, std::size_t>, void*>
      cached_;                                             ///< By pool, stream and size.
  std::map<std::uint64_t, c10::MempoolId_t> graph_pools_;  ///< By capture.
  Stats stats_;
};

}  // namespace openreg::reference
