// A device that does its work at the call. Its guard has only the pure virtuals, so everything about
// streams and events answers with PyTorch's default errors.

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/collectives/staging.h"
#include "reference_backend/integration/guard.h"

namespace openreg::faults {
namespace {

class MinimalGuard : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return full_.type(); }
  c10::DeviceIndex deviceCount() const noexcept override { return full_.deviceCount(); }
  c10::Device getDevice() const override { return full_.getDevice(); }
  void setDevice(c10::Device device) const override { full_.setDevice(device); }
  void uncheckedSetDevice(c10::Device device) const noexcept override { full_.uncheckedSetDevice(device); }
  c10::Device exchangeDevice(c10::Device device) const override { return full_.exchangeDevice(device); }
  c10::Stream getStream(c10::Device device) const override { return full_.getDefaultStream(device); }

  c10::Stream exchangeStream(c10::Stream stream) const override {
    TORCH_CHECK(stream == getStream(stream.device()), "openreg: there is no ", stream);
    return stream;
  }

 private:
  Guard full_;
};

/// Its futures need no events.
class FinishedAtOnce : public Staging {
 public:
  c10::intrusive_ptr<c10::ivalue::Future> future_of(const std::vector<at::Tensor>& outputs,
                                                    runtime::Stream /*side*/) const override {
    auto future = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors());
    future->markCompleted(outputs);
    return future;
  }
};

}  // namespace

OPENREG_FAULT(reduced_synchronous) {
  runtime::set_launch_blocking(true);
  parts.guard = new MinimalGuard;
  parts.kernels.record_stream = nullptr;
  parts.staging = new FinishedAtOnce;
  parts.stop_tracing = nullptr;
  parts.make_graph = nullptr;
}

}  // namespace openreg::faults
