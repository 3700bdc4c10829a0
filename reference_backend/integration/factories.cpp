#include "reference_backend/integration/factories.h"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/native/TensorFactories.h>
#include <c10/core/DeviceGuard.h>

#include "reference_backend/integration/device_storage.h"

namespace openreg::reference {
namespace {

constexpr c10::DispatchKeySet device_keys(c10::DispatchKey::PrivateUse1);

at::Device checked_device(std::optional<at::Layout> layout, std::optional<at::Device> device,
                          std::optional<bool> pin_memory) {
  TORCH_CHECK(c10::layout_or_default(layout) == at::kStrided, "openreg: only strided tensors are supported");
  TORCH_CHECK(!c10::pinned_memory_or_default(pin_memory), "openreg: only dense CPU tensors can be pinned");
  return device.value_or(c10::kPrivateUse1);
}

at::Tensor tensor_over(std::size_t bytes, at::ScalarType dtype) {
  return at::detail::make_tensor<c10::TensorImpl>(new_storage(bytes), device_keys,
                                                  c10::scalarTypeToTypeMeta(dtype));
}

at::Tensor finished(at::Tensor tensor) {
  if (must_fill_new_memory()) {
    at::native::fill_empty_deterministic_(tensor);
  }
  return tensor;
}

}  // namespace

bool must_fill_new_memory() {
  const at::Context& context = at::globalContext();
  return context.deterministicAlgorithms() && context.deterministicFillUninitializedMemory();
}

at::Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                 std::optional<at::Device> device, std::optional<bool> pin_memory,
                 std::optional<at::MemoryFormat> memory_format) {
  const c10::DeviceGuard guard(checked_device(layout, device, pin_memory));
  const at::ScalarType type = c10::dtype_or_default(dtype);
  at::detail::check_size_nonnegative(sizes);
  at::Tensor tensor =
      tensor_over(at::detail::computeStorageNbytesContiguous(sizes, c10::elementSize(type)), type);
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  if (memory_format && memory_format != at::MemoryFormat::Contiguous) {
    tensor.unsafeGetTensorImpl()->empty_tensor_restride(*memory_format);
  }
  return finished(std::move(tensor));
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, std::optional<at::ScalarType> dtype,
                         std::optional<at::Layout> layout, std::optional<at::Device> device,
                         std::optional<bool> pin_memory) {
  const c10::DeviceGuard guard(checked_device(layout, device, pin_memory));
  const at::ScalarType type = c10::dtype_or_default(dtype);
  at::detail::check_size_nonnegative(sizes);
  at::Tensor tensor =
      tensor_over(at::detail::computeStorageNbytes(sizes, strides, c10::elementSize(type)), type);
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
  return finished(std::move(tensor));
}

}  // namespace openreg::reference
