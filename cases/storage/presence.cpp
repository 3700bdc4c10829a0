#include <ATen/ops/empty.h>
#include <c10/core/Allocator.h>

#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_storage) {
  const at::Tensor tensor = probe.step("creating a tensor", [&] { return at::empty({64}, probe.options()); });
  // A backend written in Python has a storage object, of no bytes.
  if (!tensor.has_storage() || tensor.storage().nbytes() == 0) {
    probe.absent("device tensors have no storage");
  }
  c10::Allocator* allocator = nullptr;
  // Debug builds of PyTorch assert where the others return null.
  probe.attempt([&] { allocator = c10::GetAllocator(device_type()); });
  if (allocator == nullptr) {
    probe.absent("no allocator is registered");
  }
  probe.expect(tensor.storage().nbytes() >= tensor.nbytes(), "the storage covers the tensor's 256 bytes",
               c10::str("it has ", tensor.storage().nbytes(), " bytes"));
}

}  // namespace conform
