#include "harness/shadow/live_call.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/zeros.h>

#include "harness/numerics/dtypes.h"
#include "harness/numerics/transfer.h"

namespace conform {

const at::Tensor& LiveCall::value_of(size_t result) {
  values.resize(results.size());
  if (const at::Tensor tensor = as_tensor(results.at(result));
      tensor.defined() && !values[result].defined()) {
    values[result] = download(tensor);
  }
  return values[result];
}

void LiveCall::for_each_written(const std::function<void(const at::Tensor&)>& visit) const {
  // A collective's schema does not say.
  const bool is_collective = known.name.starts_with("c10d::");
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (is_collective || is_written(op.schema().arguments()[index])) {
      for_each_tensor(arguments[index], visit);
    }
  }
}

at::ScalarType LiveCall::dtype() const {
  std::optional<at::ScalarType> found;
  for (const c10::IValue& value : arguments) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      if (!is_python_number(tensor) &&
          (!found || (!is_inexact(*found) && is_inexact(tensor.scalar_type())))) {
        found = tensor.scalar_type();
      }
    });
  }
  return found.value_or(at::kFloat);
}

bool is_ordinary(const at::Tensor& tensor) {
  return tensor.layout() == at::kStrided && !tensor.is_quantized() && !tensor.is_nested() &&
         !tensor._is_zerotensor();
}

bool is_same_view(const at::Tensor& left, const at::Tensor& right) {
  return left.is_same(right) ||
         (share_storage(left, right) && left.dtype() == right.dtype() && left.sizes() == right.sizes() &&
          left.strides() == right.strides() && left.storage_offset() == right.storage_offset() &&
          left.is_conj() == right.is_conj() && left.is_neg() == right.is_neg());
}

at::Tensor host_copy(const at::Tensor& tensor) {
  constexpr int64_t alignment = 256;
  const int64_t offset = tensor.storage_offset() == 0 ? 0 : ((tensor.storage_offset() - 1) % alignment) + 1;
  const auto span =
      static_cast<int64_t>(at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), 1, offset));
  if (tensor.numel() == 0 || span > (8 * tensor.numel()) + (16 * alignment) ||
      (offset == 0 && tensor.is_contiguous())) {
    return at::Tensor(at::detail::empty_cpu(tensor.sizes(), tensor.scalar_type())).copy_(tensor);
  }
  const bool is_dense = offset == 0 && tensor.is_non_overlapping_and_dense();
  const at::Tensor buffer = is_dense ? at::Tensor(at::detail::empty_cpu({span}, tensor.scalar_type()))
                                     : at::zeros({span}, tensor.scalar_type());
  at::Tensor copy = buffer.as_strided(tensor.sizes(), tensor.strides(), offset);
  at::Tensor target = copy;
  at::Tensor source = is_dense || tensor.is_cpu() ? tensor : download(tensor);
  for (int64_t dim = 0; dim < copy.dim(); ++dim) {
    if (copy.stride(dim) == 0 && copy.size(dim) > 1) {
      target = target.narrow(dim, 0, 1);
      source = source.narrow(dim, 0, 1);
    }
  }
  target.copy_(source);
  return copy;
}

}  // namespace conform
