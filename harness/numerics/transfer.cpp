#include "harness/numerics/transfer.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/_neg_view.h>
#include <ATen/ops/empty.h>

#include <cstring>

#include "harness/device/operator_watch.h"

namespace conform {

at::Tensor upload(const at::Tensor& host, c10::Device device) {
  at::Tensor uploaded = at::empty(host.sizes(), at::dtype(host.dtype()).device(device));
  uploaded.copy_(host.resolve_conj().resolve_neg().contiguous());
  return uploaded;
}

at::Tensor download(const at::Tensor& tensor) {
  // CUDA loses the lazy bit of such a view, and whatever made the view would be blamed.
  if (!tensor.is_cpu() && !tensor.is_contiguous() && (tensor.is_conj() || tensor.is_neg())) {
    return tensor.is_conj() ? download(tensor.conj()).conj_physical() : download(at::_neg_view(tensor)).neg();
  }
  at::Tensor host = at::detail::empty_cpu(tensor.sizes(), tensor.scalar_type());
  // Reused memory may still hold the right answer, which would hide a copy that writes nothing.
  if (host.numel() > 0) {
    std::memset(host.mutable_data_ptr(), 0x5a, host.nbytes());
  }
  if (!tensor.is_cpu()) {
    OperatorWatch::note_copy(tensor, host);
  }
  host.copy_(tensor);
  return host;
}

}  // namespace conform
