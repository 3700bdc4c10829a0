#include "reference_backend/runtime/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>

#include "reference_backend/runtime/memory.h"

namespace openreg::runtime {
namespace {

constexpr std::size_t chunk_size = std::size_t{4} << 20;
constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr int read_write = PROT_READ | PROT_WRITE;

std::size_t round_up(std::size_t value, std::size_t step) { return (value + step - 1) / step * step; }

/// The whole pages of a range.
struct Pages {
  Pages(std::byte* start, std::size_t bytes) {
    static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    begin = start + (round_up(address, page) - address);
    end = start + bytes - (address + bytes) % page;
  }

  std::byte* begin;
  std::byte* end;
};

/// Maps copy-on-write poison over the pages, so that gigabytes take neither time nor RAM until written.
bool map_poison(Pages pages) {
  const int file = memfd_create("openreg-poison", MFD_CLOEXEC);
  if (file < 0) {
    return false;
  }
  void* pattern = ftruncate(file, chunk_size) == 0
                      ? mmap(nullptr, chunk_size, read_write, MAP_SHARED, file, 0)
                      : MAP_FAILED;
  bool mapped = pattern != MAP_FAILED;
  if (mapped) {
    std::memset(pattern, poison_byte, chunk_size);
    munmap(pattern, chunk_size);
  }
  for (std::byte* at = pages.begin; mapped && at < pages.end; at += chunk_size) {
    const std::size_t size = std::min<std::size_t>(chunk_size, pages.end - at);
    mapped = mmap(at, size, read_write, MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED, file, 0) != MAP_FAILED;
  }
  close(file);
  return mapped;
}

void poison(std::byte* start, std::size_t bytes) {
  const Pages pages(start, bytes);
  if (bytes >= 4 * chunk_size && map_poison(pages)) {
    std::memset(start, poison_byte, pages.begin - start);
    std::memset(pages.end, poison_byte, start + bytes - pages.end);
  } else {
    std::memset(start, poison_byte, bytes);
  }
}

void return_to_system(std::byte* start, std::size_t bytes) {
  if (bytes >= chunk_size / 4) {
    // If this fails the old pages stay, which is only wasteful.
    const Pages pages(start, bytes);
    [[maybe_unused]] const void* fresh =
        mmap(pages.begin, pages.end - pages.begin, read_write, anonymous | MAP_FIXED, -1, 0);
  }
}

}  // namespace

Arena::Arena(std::size_t capacity) : capacity_(capacity), half_(round_up(capacity, chunk_size)) {
  void* base = mmap(nullptr, 2 * half_, PROT_NONE, anonymous, -1, 0);
  if (base == MAP_FAILED || mprotect(static_cast<std::byte*>(base) + half_, half_, read_write) != 0) {
    const std::string reason = std::strerror(errno);
    if (base != MAP_FAILED) {
      munmap(base, 2 * half_);
    }
    throw Error(ErrorCode::bad_configuration, "cannot reserve address space for " + std::to_string(capacity) +
                                                  " bytes of device memory (" + reason +
                                                  "); set OPENREG_REFERENCE_MEMORY lower");
  }
  base_ = static_cast<std::byte*>(base);
  free_ranges_.emplace(0, capacity);
}

void* Arena::allocate(std::size_t bytes) {
  if (bytes > capacity_) {
    return nullptr;
  }
  const std::size_t size = round_up(bytes, allocation_alignment);
  const std::lock_guard lock(mutex_);
  const auto range =
      std::ranges::find_if(free_ranges_, [&](const auto& free) { return free.second >= size; });
  if (range == free_ranges_.end()) {
    return nullptr;
  }
  const auto [offset, available] = *range;
  free_ranges_.erase(range);
  if (available > size) {
    free_ranges_.emplace(offset + size, available - size);
  }
  allocations_.emplace(offset, size);
  used_ += size;
  poison(base_ + half_ + offset, size);
  return base_ + offset;
}

void Arena::release(void* pointer) {
  const std::lock_guard lock(mutex_);
  const auto allocation = allocations_.extract(offset_of(pointer));
  if (allocation.empty()) {
    throw Error(ErrorCode::invalid_pointer, "the pointer to free is not the start of a live allocation");
  }
  used_ -= allocation.mapped();
  return_to_system(base_ + half_ + allocation.key(), allocation.mapped());
  add_free_range(allocation.key(), allocation.mapped());
}

bool Arena::contains(const void* pointer, std::size_t bytes) const noexcept {
  const std::size_t offset = offset_of(pointer);
  return offset < capacity_ && bytes <= capacity_ - offset;
}

void* Arena::backing(const void* pointer) const noexcept { return base_ + half_ + offset_of(pointer); }

std::size_t Arena::used() const {
  const std::lock_guard lock(mutex_);
  return used_;
}

std::size_t Arena::offset_of(const void* pointer) const noexcept {
  return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(base_);
}

void Arena::add_free_range(std::size_t offset, std::size_t size) {
  if (const auto next = free_ranges_.extract(offset + size)) {
    size += next.mapped();
  }
  if (const auto after = free_ranges_.lower_bound(offset); after != free_ranges_.begin()) {
    auto& [previous_offset, previous_size] = *std::prev(after);
    if (previous_offset + previous_size == offset) {
      previous_size += size;
      return;
    }
  }
  free_ranges_.emplace(offset, size);
}

}  // namespace openreg::runtime
