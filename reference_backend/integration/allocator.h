// The device allocator.
//
// PyTorch expects allocate() to use the current device, to tag the DataPtr with it even for 0 bytes, and
// to throw OutOfMemoryError when it is full. Deriving from DeviceAllocator enables the memory functions of
// torch.accelerator. After recordStream, a freed block must not be reused until that stream is done.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/CachingDeviceAllocator.h>

namespace openreg::reference {

/// The state is in DevicePool::of(device). Blocks are freed by what raw_deleter() returns.
class Allocator : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override;
  c10::DeleterFnPtr raw_deleter() const override;
  void copy_data(void* destination, const void* source, std::size_t bytes) const override;

  bool initialized() override;
  void emptyCache(c10::MempoolId_t pool) override;
  void recordStream(const c10::DataPtr& data, c10::Stream stream) override;
  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex index) override;
  void resetAccumulatedStats(c10::DeviceIndex index) override;
  void resetPeakStats(c10::DeviceIndex index) override;
  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override;
};

void free_device_block(void* pointer);

/// Tells the installed allocator, if it is one that caches, that `stream` uses the block.
void record_use(const c10::DataPtr& data, c10::Stream stream);

/// aten::record_stream
void record_stream(at::Tensor& self, at::Stream stream);

}  // namespace openreg::reference
