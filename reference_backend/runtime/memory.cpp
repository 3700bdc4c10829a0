#include "reference_backend/runtime/memory.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "reference_backend/runtime/arena.h"
#include "reference_backend/runtime/device.h"

namespace openreg::runtime {
namespace {

// Read without a lock on every launch. An arena is made at its device's first use, and never destroyed.
std::array<std::atomic<Arena*>, max_devices> arenas;

Arena& arena_of(int device) {
  initialize();
  check_device(device);
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (arenas[device] == nullptr) {
    arenas[device] = new Arena(config().memory_bytes);
  }
  return *arenas[device];
}

int owner_of(const void* pointer) {
  const auto device = device_of(pointer);
  if (!device) {
    throw Error(ErrorCode::invalid_pointer, "expected a pointer to device memory");
  }
  return *device;
}

struct PinnedRanges {
  std::mutex mutex;
  std::map<std::uintptr_t, std::size_t> sizes;
};

PinnedRanges& pinned_ranges() {
  static auto* const ranges = new PinnedRanges;
  return *ranges;
}

bool is_pageable(const void* pointer) { return !device_of(pointer) && !is_pinned(pointer); }

void* copy_address(const void* pointer, std::size_t bytes) {
  if (pointer == nullptr) {
    throw Error(ErrorCode::invalid_pointer, "cannot copy to or from a null pointer");
  }
  const auto device = device_of(pointer);
  if (!device) {
    return const_cast<void*>(pointer);
  }
  const Arena& arena = *arenas[*device];
  if (!arena.contains(pointer, bytes)) {
    throw Error(ErrorCode::invalid_pointer, "the copy runs past the end of device memory");
  }
  return arena.backing(pointer);
}

void launch_copy(void* destination, const void* source, std::size_t bytes, Stream stream) {
  launch(
      stream,
      [to = copy_address(destination, bytes), from = copy_address(source, bytes), bytes] {
        std::memmove(to, from, bytes);
      },
      0, TaskKind::copy);
}

void launch_staged_copy(void* destination, const void* source, std::size_t bytes, Stream stream) {
  void* to = copy_address(destination, bytes);
  const auto* from = static_cast<const std::byte*>(copy_address(source, bytes));
  launch(
      stream,
      [to, staged = std::vector(from, from + bytes)] { std::memcpy(to, staged.data(), staged.size()); },
      bytes, TaskKind::copy);
}

}  // namespace

void* device_malloc(int device, std::size_t bytes) {
  Arena& arena = arena_of(device);
  if (bytes == 0) {
    return nullptr;
  }
  void* pointer = arena.allocate(bytes);
  if (pointer == nullptr) {
    throw Error(ErrorCode::out_of_memory,
                "device " + std::to_string(device) + " has no room for " + std::to_string(bytes) + " bytes");
  }
  return pointer;
}

void device_free(void* pointer) {
  if (pointer != nullptr) {
    const int device = owner_of(pointer);
    drain_device(device);
    arena_of(device).release(pointer);
  }
}

MemoryInfo memory_info(int device) {
  const Arena& arena = arena_of(device);
  return {.free = arena.capacity() - arena.used(), .total = arena.capacity()};
}

std::optional<int> device_of(const void* pointer) noexcept {
  for (int device = 0; device < max_devices; ++device) {
    const Arena* arena = arenas[device];
    if (arena != nullptr && arena->contains(pointer)) {
      return device;
    }
  }
  return std::nullopt;
}

void* task_address(const void* device_pointer) {
  return arenas[owner_of(device_pointer)].load()->backing(device_pointer);
}

void* pinned_malloc(std::size_t bytes) {
  initialize();
  if (bytes == 0) {
    return nullptr;
  }
  void* pointer = nullptr;
  if (posix_memalign(&pointer, allocation_alignment, bytes) != 0) {
    throw Error(ErrorCode::out_of_memory, "cannot pin " + std::to_string(bytes) + " bytes of host memory");
  }
  PinnedRanges& ranges = pinned_ranges();
  const std::lock_guard lock(ranges.mutex);
  ranges.sizes.emplace(reinterpret_cast<std::uintptr_t>(pointer), bytes);
  return pointer;
}

void pinned_free(void* pointer) {
  if (pointer == nullptr) {
    return;
  }
  for (int device = 0; device < config().device_count; ++device) {
    drain_device(device);
  }
  PinnedRanges& ranges = pinned_ranges();
  const std::lock_guard lock(ranges.mutex);
  if (ranges.sizes.erase(reinterpret_cast<std::uintptr_t>(pointer)) == 0) {
    throw Error(ErrorCode::invalid_pointer, "the pointer to free is not the start of a pinned allocation");
  }
  std::free(pointer);
}

bool is_pinned(const void* pointer) {
  if (!is_initialized()) {
    return false;
  }
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  PinnedRanges& ranges = pinned_ranges();
  const std::lock_guard lock(ranges.mutex);
  const auto after = ranges.sizes.upper_bound(address);
  if (after == ranges.sizes.begin()) {
    return false;
  }
  const auto [start, size] = *std::prev(after);
  return address - start < size;
}

void memcpy_async(void* destination, const void* source, std::size_t bytes, Stream stream) {
  if (bytes == 0) {
    return;
  }
  if (is_pageable(destination)) {
    memcpy_sync(destination, source, bytes, stream);
  } else if (is_pageable(source)) {
    launch_staged_copy(destination, source, bytes, stream);
  } else {
    launch_copy(destination, source, bytes, stream);
  }
}

void memcpy_sync(void* destination, const void* source, std::size_t bytes, Stream stream) {
  if (bytes > 0) {
    launch_copy(destination, source, bytes, stream);
  }
  synchronize(stream);
}

}  // namespace openreg::runtime
