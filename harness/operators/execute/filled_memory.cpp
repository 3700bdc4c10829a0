#include "harness/operators/execute/filled_memory.h"

#include <c10/core/CPUAllocator.h>

#include <algorithm>
#include <atomic>

namespace conform {
namespace {

struct FillingAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    c10::DataPtr block = inner->allocate(bytes);
    std::fill_n(static_cast<uint8_t*>(block.get()), bytes, byte.load());
    return block;
  }
  c10::DeleterFnPtr raw_deleter() const override { return inner->raw_deleter(); }
  void copy_data(void* destination, const void* source, size_t bytes) const override {
    inner->copy_data(destination, source, bytes);
  }

  c10::Allocator* inner = c10::GetCPUAllocator();
  std::atomic<uint8_t> byte = 0;
};

}  // namespace

FilledMemory::FilledMemory(uint8_t byte) : previous_(c10::GetCPUAllocator()) {
  // A storage keeps its allocator, and may outlive this object.
  static FillingAllocator filling;
  filling.byte = byte;
  c10::SetCPUAllocator(&filling);
}

FilledMemory::~FilledMemory() { c10::SetCPUAllocator(previous_); }

}  // namespace conform
