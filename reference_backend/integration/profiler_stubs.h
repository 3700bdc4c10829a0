// Timing for torch.autograd.profiler.profile(use_device=...), which records an event before and after each
// operator and later asks for the time between them.
//
// PyTorch expects the events to be recorded on the current stream, and `elapsed` to wait for both and to
// answer in microseconds.
#pragma once

#include <torch/csrc/profiler/stubs/base.h>

namespace openreg::reference {

/// An event is a runtime::Event.
class ProfilerStubs : public torch::profiler::impl::ProfilerStubs {
 public:
  using Event = torch::profiler::impl::ProfilerVoidEventStub;

  bool enabled() const override { return true; }
  void record(c10::DeviceIndex* device, Event* event, int64_t* cpu_ns) const override;
  float elapsed(const Event* start, const Event* end) const override;
  void onEachDevice(std::function<void(int)> action) const override;
  void synchronize() const override;

  // Markers are for an outside profiler, and this device has none.
  void mark(const char* /*name*/) const override {}
  void rangePush(const char* /*name*/) const override {}
  void rangePop() const override {}
};

}  // namespace openreg::reference
