#pragma once

#include <c10/core/Allocator.h>

#include <cstdint>

namespace conform {

/// While it lives, the memory of each new CPU tensor starts as this byte.
class FilledMemory {
 public:
  explicit FilledMemory(uint8_t byte);
  FilledMemory(const FilledMemory&) = delete;
  FilledMemory& operator=(const FilledMemory&) = delete;
  ~FilledMemory();

 private:
  c10::Allocator* previous_;
};

}  // namespace conform
