// The allocator of pinned host memory, behind pin_memory and non-blocking downloads.
//
// PyTorch expects CPU DataPtrs that the hooks recognise as pinned. A non-blocking copy outlives the call,
// and the tensor may be dropped at once, so the copy calls record_event, after which the block must not
// be reused until the stream is done. `pointer` may then be anywhere inside the block.
#pragma once

#include <ATen/core/CachingHostAllocator.h>

namespace openreg::reference {

/// Caches blocks by size, rounded up to a power of two. All instances share one cache, because a
/// DataPtr's deleter is a plain function. Blocks are freed by what raw_deleter() returns.
class HostAllocator : public at::HostAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override;
  c10::DeleterFnPtr raw_deleter() const override;
  void copy_data(void* destination, const void* source, std::size_t bytes) const override;

  /// False if the memory is not from this allocator.
  bool record_event(void* pointer, void* context, c10::Stream stream) override;
  void empty_cache() override;
  at::HostStats get_stats() override;
  void reset_accumulated_stats() override;
  void reset_peak_stats() override;
};

void free_pinned_block(void* pointer);

}  // namespace openreg::reference
