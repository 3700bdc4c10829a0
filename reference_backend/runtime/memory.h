// Device memory, pinned host memory and copies.
#pragma once

#include <cstddef>
#include <optional>

#include "reference_backend/runtime/stream.h"

namespace openreg::runtime {

/// Fills fresh device memory. It reads as NaN in the usual floating-point types, and as -1 in integers.
inline constexpr unsigned char poison_byte = 0xFF;

inline constexpr std::size_t allocation_alignment = 512;

/// Returns poisoned memory that faults when the host touches it; null for 0 bytes.
void* device_malloc(int device, std::size_t bytes);

/// Waits for the device first. Null is ignored.
void device_free(void* pointer);

struct MemoryInfo {
  std::size_t free = 0;
  std::size_t total = 0;
};
MemoryInfo memory_info(int device);

/// The device in whose address range the pointer lies. Does not initialise.
std::optional<int> device_of(const void* pointer) noexcept;

/// Where a queued task finds the bytes behind a device pointer. Touching them elsewhere is a race.
void* task_address(const void* device_pointer);

/// Host memory that copies may use while the caller goes on; null for 0 bytes.
void* pinned_malloc(std::size_t bytes);

/// Waits for every device first. Null is ignored.
void pinned_free(void* pointer);

/// True for any address inside a pinned allocation. Does not initialise.
bool is_pinned(const void* pointer);

/// Copies in stream order between any two kinds of memory, on the same device or not. A pageable source
/// is read before the call returns, and a pageable destination is written before it does.
void memcpy_async(void* destination, const void* source, std::size_t bytes, Stream stream);

/// Copies in stream order, and waits.
void memcpy_sync(void* destination, const void* source, std::size_t bytes, Stream stream);

}  // namespace openreg::runtime
