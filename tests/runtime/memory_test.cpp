#include "reference_backend/runtime/memory.h"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "tests/runtime/support.h"

namespace openreg::runtime::test {
namespace {

using Bytes = std::vector<unsigned char>;

Bytes download(const void* pointer, std::size_t size, Stream stream = {}) {
  Bytes bytes(size);
  memcpy_sync(bytes.data(), pointer, size, stream);
  return bytes;
}

bool holds_only(const void* pointer, std::size_t size, unsigned char value) {
  const Bytes expected(size, value);
  return std::memcmp(download(pointer, size).data(), expected.data(), size) == 0;
}

void fill(void* pointer, std::size_t size, unsigned char value) {
  memcpy_sync(pointer, Bytes(size, value).data(), size, {});
}

TEST_CASE("the host faults on device memory") {
  void* pointer = device_malloc(0, 16);
  CHECK(run_in_child([&] { return *static_cast<volatile char*>(pointer); }) == -SIGSEGV);
  device_free(pointer);
}

TEST_CASE("fresh memory is poisoned, whatever it held, and its neighbours are left alone") {
  for (const std::size_t size : {std::size_t{100}, (std::size_t{17} << 20) + 512}) {
    void* before = device_malloc(0, 512);
    void* block = device_malloc(0, size);
    void* after = device_malloc(0, 512);
    fill(before, 512, 1);
    fill(block, size, 2);
    fill(after, 512, 3);
    device_free(block);
    REQUIRE(device_malloc(0, size) == block);
    CHECK(holds_only(block, size, poison_byte));
    CHECK(holds_only(before, 512, 1));
    CHECK(holds_only(after, 512, 3));
    for (void* pointer : {before, block, after}) {
      device_free(pointer);
    }
  }
}

TEST_CASE("blocks never overlap, and freed ones merge back into the whole device") {
  std::mt19937 random(1);
  std::vector<std::pair<char*, std::size_t>> blocks;
  for (int step = 0; step < 500; ++step) {
    const std::size_t size = 1 + random() % 5000;
    auto* start = static_cast<char*>(device_malloc(1, size));
    REQUIRE(std::ranges::none_of(blocks, [&](const auto& other) {
      return start < other.first + other.second && other.first < start + size;
    }));
    blocks.emplace_back(start, size);
    if (random() % 3 == 0) {
      std::swap(blocks[random() % blocks.size()], blocks.back());
      device_free(blocks.back().first);
      blocks.pop_back();
    }
  }
  for (const auto& block : blocks) {
    device_free(block.first);
  }
  void* whole = device_malloc(1, memory_info(1).total);
  CHECK(memory_info(1).free == 0);
  CHECK(error_of([] { device_malloc(1, 1); }) == ErrorCode::out_of_memory);
  device_free(whole);
}

TEST_CASE("bad requests are errors") {
  int host = 0;
  void* pointer = device_malloc(0, 8);
  CHECK(device_malloc(0, 0) == nullptr);
  CHECK(error_of([] { device_malloc(0, SIZE_MAX); }) == ErrorCode::out_of_memory);
  CHECK(error_of([] { device_malloc(3, 8); }) == ErrorCode::invalid_device);
  CHECK(error_of([&] { device_free(&host); }) == ErrorCode::invalid_pointer);
  CHECK(error_of([&] { pinned_free(&host); }) == ErrorCode::invalid_pointer);
  CHECK(error_of([&] { memcpy_sync(pointer, nullptr, 4, {}); }) == ErrorCode::invalid_pointer);
  CHECK(error_of([&] { memcpy_sync(pointer, pointer, SIZE_MAX, {}); }) == ErrorCode::invalid_pointer);
  device_free(pointer);
  CHECK(error_of([&] { device_free(pointer); }) == ErrorCode::invalid_pointer);
}

TEST_CASE("an asynchronous copy reads pageable memory at once and pinned memory late") {
  auto* device = static_cast<char*>(device_malloc(0, 2));
  auto* pinned = static_cast<unsigned char*>(pinned_malloc(2));
  unsigned char pageable = 1;
  pinned[0] = 1;
  memcpy_async(device, &pageable, 1, {});
  memcpy_async(device + 1, pinned, 1, {});
  pageable = 2;
  pinned[0] = 2;
  CHECK(download(device, 2) == Bytes{1, 2});

  memcpy_async(pinned, device, 1, {});
  CHECK(pinned[0] == 2);
  memcpy_async(&pageable, device, 1, {});
  CHECK(pageable == 1);
  CHECK(pinned[0] == 1);
  pinned_free(pinned);
  device_free(device);
}

TEST_CASE("pointers are told apart") {
  auto* pinned = static_cast<char*>(pinned_malloc(100));
  auto* device = static_cast<char*>(device_malloc(2, 100));
  CHECK(is_pinned(pinned + 99));
  CHECK_FALSE(is_pinned(pinned + 100));
  CHECK_FALSE(is_pinned(device));
  CHECK(device_of(device + 99) == 2);
  CHECK_FALSE(device_of(pinned));
  CHECK_FALSE(device_of(nullptr));
  pinned_free(pinned);
  CHECK_FALSE(is_pinned(pinned));
  device_free(device);
}

TEST_CASE("a peer copy is ordered only on its own stream") {
  void* source = device_malloc(0, 1);
  void* target = device_malloc(1, 1);
  fill(source, 1, 7);
  memcpy_async(target, source, 1, {0, 0});
  CHECK(download(target, 1, {1, 0}) == Bytes{poison_byte});
  device_free(source);  // Waits for device 0.
  CHECK(download(target, 1, {1, 0}) == Bytes{7});
  device_free(target);
}

}  // namespace
}  // namespace openreg::runtime::test
