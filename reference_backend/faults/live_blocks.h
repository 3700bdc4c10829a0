#pragma once

#include <mutex>
#include <set>
#include <utility>

namespace openreg::faults {

/// The blocks that an allocator has handed out and not yet taken back, from any thread.
class LiveBlocks {
 public:
  void add(void* block) {
    const std::scoped_lock lock(mutex_);
    if (block != nullptr) {
      blocks_.insert(block);
    }
  }

  /// False if the block was already taken back.
  bool remove(void* block) {
    const std::scoped_lock lock(mutex_);
    return blocks_.erase(block) > 0;
  }

  std::set<void*> remove_all() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(blocks_, {});
  }

 private:
  std::mutex mutex_;
  std::set<void*> blocks_;
};

}  // namespace openreg::faults
