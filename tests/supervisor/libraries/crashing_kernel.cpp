// Loaded after a backend, it replaces the copy kernel with one that writes through a null pointer.

#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <cstdio>

namespace {

int* volatile unmapped_register = nullptr;

at::Tensor copy_through_null(const at::Tensor& /*source*/, const at::Tensor& destination, bool /*async*/) {
  std::puts("ringing the doorbell");
  *unmapped_register = 1;
  return destination;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) { library.impl("_copy_from", copy_through_null); }
