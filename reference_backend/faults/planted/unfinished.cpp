// What a backend lacks in its first weeks. Each is one defect that breaks many cases.

#include <ATen/EmptyTensor.h>

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {
namespace {

/// Its memory, taken to be one run of bytes.
Tensor as_bytes(const Tensor& tensor, int64_t count) {
  const auto start = tensor.storage_offset() * static_cast<int64_t>(tensor.itemsize());
  Tensor bytes = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(tensor.storage()),
      c10::DispatchKeySet(tensor.is_cpu() ? c10::DispatchKey::CPU : c10::DispatchKey::PrivateUse1),
      c10::scalarTypeToTypeMeta(at::kByte));
  bytes.unsafeGetTensorImpl()->set_sizes_and_strides(at::IntArrayRef(count), at::IntArrayRef(int64_t{1}),
                                                     start);
  return bytes;
}

int64_t bytes_left(const Tensor& tensor) {
  return static_cast<int64_t>(
      std::min(tensor.nbytes(), tensor.storage().nbytes() - (tensor.storage_offset() * tensor.itemsize())));
}

}  // namespace

OPENREG_FAULT(allocator_is_not_registered) {
  parts.allocator = nullptr;
  parts.kernels.empty = [](at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                           std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                           std::optional<bool> /*pin_memory*/,
                           std::optional<at::MemoryFormat> format) -> Tensor {
    return at::detail::empty_generic(sizes, c10::GetAllocator(c10::kPrivateUse1),
                                     c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                     c10::dtype_or_default(dtype), format);
  };
}

OPENREG_FAULT(copy_is_a_memcpy) {
  parts.kernels.copy_from = OPENREG_COPY {
    if (destination.numel() > 0 && source.numel() > 0) {
      const int64_t count = std::min(bytes_left(source), bytes_left(destination));
      copy_from(as_bytes(source, count), as_bytes(destination, count), non_blocking);
    }
    return destination;
  };
}

OPENREG_FAULT(copy_from_and_resize_has_no_kernel) {
  parts.boxed_kernels["_copy_from_and_resize"] = [](const c10::OperatorHandle& op, Stack* stack) {
    // As PyTorch's fallback passes it on.
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  };
}

OPENREG_FAULT(empty_out_is_not_resized) {
  parts.fallback = [](const c10::OperatorHandle& op, Stack* stack) {
    const std::vector<c10::Argument>& parameters = op.schema().arguments();
    std::vector<Tensor> empty_outs;
    for (size_t index = 0; index < parameters.size(); ++index) {
      const c10::IValue& value = torch::jit::peek(*stack, index, parameters.size());
      if (parameters[index].is_out() && value.isTensor() && value.toTensor().defined() &&
          value.toTensor().numel() == 0) {
        empty_outs.push_back(value.toTensor());
      }
    }
    fall_back_to_cpu(op, stack);
    for (const Tensor& out : empty_outs) {
      TORCH_CHECK(out.numel() == 0, op.operator_name(), ": out has 0 elements, but the result has ",
                  out.numel());
    }
  };
}

OPENREG_FAULT(download_ignores_strides) {
  parts.kernels.copy_from = OPENREG_COPY {
    return copy_from(destination.is_cpu() && !source.is_cpu() && !source.is_conj() && !source.is_neg()
                         ? as_packed(source)
                         : source,
                     destination, non_blocking);
  };
}

}  // namespace openreg::faults
