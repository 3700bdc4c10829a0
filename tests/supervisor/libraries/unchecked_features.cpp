// Loaded beside a backend: the registrations by which graph capture, sparse and nested tensors are detected.

#include <torch/library.h>

#include "harness/device/torch_compat.h"

namespace {

void refuse(const c10::OperatorHandle& /*op*/, torch::jit::Stack* /*stack*/) {
  TORCH_CHECK(false, "the harness must not call this");
}

TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, library) {
  library.impl("_nnz", torch::CppFunction::makeFromBoxedFunction<refuse>());
}

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, library) {
  library.impl("relu", torch::CppFunction::makeFromBoxedFunction<refuse>());
}

#if CONFORM_TORCH_AT_LEAST(2, 12)
[[maybe_unused]] const bool registered = [] {
  at::GraphImplRegistry()->Register("OPENREG",
                                    [](const at::GraphImplArgs& /*arguments*/) { return nullptr; });
  return true;
}();
#endif

}  // namespace
