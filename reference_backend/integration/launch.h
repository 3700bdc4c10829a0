// How a kernel reaches the simulated device.
//
// PyTorch expects a kernel to check its arguments and shape its outputs before it returns, and to queue
// the arithmetic on the current stream of its tensors' device. Where real hardware would run its own
// code, the queued task runs one of ATen's CPU routines on host aliases of the device bytes.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include "reference_backend/runtime/stream.h"

namespace openreg::reference {

/// A CPU tensor over the same bytes, with the same layout and lazy bits, for use inside a task. Like a
/// pointer passed to a real kernel, it does not keep the memory alive. Takes device and CPU tensors.
at::Tensor readable_alias(const at::Tensor& tensor);
at::Tensor writable_alias(const at::Tensor& tensor);

/// A storage can be shrunk under its tensors, and the device would not notice. The aliases check this.
void check_storage_covers(const at::Tensor& tensor);

/// The address of the first element, for writing.
void* writable_data(const at::Tensor& tensor);

/// A copy of a CPU tensor's present values, for a task that runs after the caller may have changed them.
at::Tensor snapshot(const at::Tensor& host_tensor);

/// A one-element CPU tensor that promotes as `tensor` does. Running a routine on these raises, at the
/// call, the errors about dtypes and scalars that the task would raise too late.
at::Tensor stand_in(const at::Tensor& tensor);

/// Whether all of ATen's arithmetic takes the dtype, so that no trial on stand-ins is needed.
bool is_ordinary(at::ScalarType dtype);

/// Hides ATen calls from autograd, autocast, dispatch modes and the profiler. A task runs on whichever
/// thread waits for it, and must neither depend on that thread's state nor show up in it.
class DeviceSide {
 public:
  DeviceSide();

 private:
  c10::impl::ForceDispatchKeyGuard keys_;
  at::RecordFunctionGuard recording_;
};

template <typename Task>
void launch(runtime::Stream stream, Task task, std::size_t held_bytes = 0,
            runtime::TaskKind kind = runtime::TaskKind::kernel) {
  runtime::launch(
      stream,
      [task = std::move(task)]() mutable {
        const DeviceSide device_side;
        task();
      },
      held_bytes, kind);
}

/// Makes what `waiting` is given from now on start after what `awaited` has been given so far.
void make_wait(runtime::Stream waiting, runtime::Stream awaited);

}  // namespace openreg::reference
