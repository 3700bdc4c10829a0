// How the data of a collective leaves the device and comes back.
//
// PyTorch expects a collective to read its inputs after the work that their device's current stream has been
// given, whichever device is current. It may return before its outputs are written: Work::wait() makes the
// current stream wait for them, and so must synchronising the device.
//
// Inputs are read at the call, and the exchange then goes on by itself. Since this device runs nothing until
// something waits for it, a rank that queued its part would leave its peers waiting.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <vector>

#include "reference_backend/runtime/stream.h"

namespace openreg::reference {

struct Delivery {
  at::Tensor host;
  at::Tensor output;
};

class Staging {
 public:
  virtual ~Staging() = default;

  /// A contiguous copy on the host.
  virtual at::Tensor download(const at::Tensor& input) const;
  /// Queues `await`, which returns once the host tensors are filled, and then their upload.
  virtual void deliver(runtime::Stream side, std::function<void()> await,
                       const std::vector<Delivery>& deliveries) const;
  /// Makes the current stream of `device` wait.
  virtual void join(const runtime::Event& delivered, c10::Device device) const;
  /// A future whose users wait for what `side` has been given so far.
  virtual c10::intrusive_ptr<c10::ivalue::Future> future_of(const std::vector<at::Tensor>& outputs,
                                                            runtime::Stream side) const;
};

}  // namespace openreg::reference
