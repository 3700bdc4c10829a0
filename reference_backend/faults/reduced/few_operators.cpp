// A backend in its first weeks: tensors, copies, views and a little arithmetic, with no fallback.

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/allocator.h"
#include "reference_backend/runtime/device.h"
#include "reference_backend/runtime/memory.h"

namespace openreg::faults {
namespace {

// The runtime waits for the device before it frees, so no stream can still be using the block.
void free_block(void* pointer) {
  if (!runtime::is_in_bad_fork()) {
    runtime::device_free(pointer);
  }
}

/// Caches nothing and counts nothing.
class PlainAllocator : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    const c10::Device device = installed().guard->getDevice();
    try {
      void* pointer = runtime::device_malloc(device.index(), bytes);
      return {pointer, pointer, free_block, device};
    } catch (const runtime::Error& error) {
      TORCH_CHECK_WITH(OutOfMemoryError, error.code() != runtime::ErrorCode::out_of_memory,
                       "openreg: out of memory. ", error.what());
      throw;
    }
  }

  c10::DeleterFnPtr raw_deleter() const override { return free_block; }

  void copy_data(void* destination, const void* source, std::size_t bytes) const override {
    reference::Allocator().copy_data(destination, source, bytes);
  }
};

Kernels few_of(const Kernels& all) {
  Kernels few;
  few.empty = all.empty;
  few.empty_strided = all.empty_strided;
  few.copy_from = all.copy_from;
  few.copy_from_and_resize = all.copy_from_and_resize;
  few.local_scalar_dense = all.local_scalar_dense;
  few.resize = all.resize;
  few.set_storage = all.set_storage;
  few.set_storage_strided = all.set_storage_strided;
  few.set_tensor = all.set_tensor;
  few.has_compatible_shallow_copy_type = all.has_compatible_shallow_copy_type;
  few.as_strided = all.as_strided;
  few.view = all.view;
  few.reshape_alias = all.reshape_alias;

  few.fill = all.fill;
  few.zero = all.zero;
  few.add_out = all.add_out;
  few.mul_out = all.mul_out;
  few.mm_out = all.mm_out;
  return few;
}

/// Starts from nothing, so that a part that the reference gains stays out.
Parts few_of(const Parts& parts) {
  Parts few;
  few.name = parts.name;
  few.guard = parts.guard;
  few.hooks = parts.hooks;
  few.allocator = new PlainAllocator;
  few.resize_storage = parts.resize_storage;
  few.kernels = few_of(parts.kernels);
  few.copies_take_lazy_bits = true;
  return few;
}

}  // namespace

OPENREG_FAULT(reduced_few_operators) { parts = few_of(parts); }

OPENREG_FAULT(reduced_fallback_only_raises) {
  parts = few_of(parts);
  parts.fallback = [](const c10::OperatorHandle& op, torch::jit::Stack* /*stack*/) {
    TORCH_CHECK(false, "acme: ", op.operator_name(), " is still to be written");
  };
}

}  // namespace openreg::faults
