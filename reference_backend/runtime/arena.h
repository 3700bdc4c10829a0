// The address space of one device. Internal to the runtime.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <unordered_map>

namespace openreg::runtime {

/// Reserves twice its capacity. Device pointers lie in the lower half, which nobody may touch, and their
/// bytes at the same offset in the upper half. So protection costs nothing for each operation, and
/// memory costs nothing until it is used. Lasts as long as the process.
class Arena {
 public:
  explicit Arena(std::size_t capacity);

  /// Null when no free range is large enough.
  void* allocate(std::size_t bytes);
  void release(void* pointer);

  bool contains(const void* pointer, std::size_t bytes = 1) const noexcept;
  void* backing(const void* pointer) const noexcept;

  std::size_t capacity() const noexcept { return capacity_; }
  std::size_t used() const;

 private:
  std::size_t offset_of(const void* pointer) const noexcept;
  void add_free_range(std::size_t offset, std::size_t size);

  const std::size_t capacity_;
  const std::size_t half_;
  std::byte* base_ = nullptr;

  mutable std::mutex mutex_;
  std::map<std::size_t, std::size_t> free_ranges_;            ///< Offset to size.
  std::unordered_map<std::size_t, std::size_t> allocations_;  ///< Offset to size.
  std::size_t used_ = 0;
};

}  // namespace openreg::runtime
