#include "reference_backend/integration/launch.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/clone_native.h>
#include <c10/core/DeviceGuard.h>

#include <cstring>

#include "reference_backend/integration/metadata.h"
#include "reference_backend/runtime/memory.h"

namespace openreg::reference {
namespace {

void copy_wrapped_flag(const at::Tensor& from, const at::Tensor& to) {
  if (from.unsafeGetTensorImpl()->is_wrapped_number()) {
    to.unsafeGetTensorImpl()->set_wrapped_number(true);
  }
}

at::Tensor alias_at(const at::Tensor& tensor, const void* data) {
  const std::size_t bytes =
      at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize());
  void* address = tensor.is_cpu() || bytes == 0 ? const_cast<void*>(data) : runtime::task_address(data);
  c10::Storage storage(c10::Storage::use_byte_size_t(), bytes, c10::DataPtr(address, c10::kCPU));
  at::Tensor alias = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU), tensor.dtype());
  c10::TensorImpl* impl = alias.unsafeGetTensorImpl();
  impl->set_sizes_and_strides(tensor.sizes(), tensor.strides());
  impl->_set_conj(tensor.is_conj());
  impl->_set_neg(tensor.is_neg());
  copy_wrapped_flag(tensor, alias);
  return alias;
}

}  // namespace

void check_storage_covers(const at::Tensor& tensor) {
  const std::size_t needed = at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(),
                                                              tensor.itemsize(), tensor.storage_offset());
  TORCH_CHECK(tensor.numel() == 0 || needed <= tensor.storage().nbytes(), "openreg: ", describe(tensor),
              " of sizes ", tensor.sizes(), " needs ", needed, " bytes, but its storage has ",
              tensor.storage().nbytes());
}

at::Tensor readable_alias(const at::Tensor& tensor) {
  check_storage_covers(tensor);
  return alias_at(tensor, tensor.const_data_ptr());
}

at::Tensor writable_alias(const at::Tensor& tensor) {
  check_storage_covers(tensor);
  return alias_at(tensor, writable_data(tensor));
}

void* writable_data(const at::Tensor& tensor) {
  // Writing to a lazy clone allocates its own bytes, on the current device.
  const c10::DeviceGuard guard(tensor.device());
  return tensor.mutable_data_ptr();
}

at::Tensor snapshot(const at::Tensor& host_tensor) {
  const DeviceSide device_side;
  at::Tensor copy = at::native::clone(readable_alias(host_tensor));
  copy_wrapped_flag(host_tensor, copy);
  return copy;
}

at::Tensor stand_in(const at::Tensor& tensor) {
  const c10::DimVector sizes(tensor.dim(), 1);
  at::Tensor result = at::detail::empty_cpu(sizes, tensor.scalar_type());
  std::memset(result.mutable_data_ptr(), 0, result.nbytes());
  copy_wrapped_flag(tensor, result);
  return result;
}

bool is_ordinary(at::ScalarType dtype) {
  using enum at::ScalarType;
  constexpr std::array ordinary{Float, Double, Half, BFloat16,     Long,         Int,
                                Short, Char,   Byte, ComplexFloat, ComplexDouble};
  return std::ranges::find(ordinary, dtype) != ordinary.end();
}

void make_wait(runtime::Stream waiting, runtime::Stream awaited) {
  runtime::Event event;
  event.record(awaited);
  event.block(waiting);
}

DeviceSide::DeviceSide()
    : keys_(c10::default_included_set,
            c10::default_excluded_set | c10::autograd_dispatch_keyset_with_ADInplaceOrView),
      recording_(false) {}

}  // namespace openreg::reference
