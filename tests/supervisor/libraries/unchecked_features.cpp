// Loaded beside a backend: a registration by which strided nested tensors are detected.

#include <torch/library.h>

namespace {

void refuse(const c10::OperatorHandle& /*op*/, torch::jit::Stack* /*stack*/) {
  TORCH_CHECK(false, "the harness must not call this");
}

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, library) {
  library.impl("relu", torch::CppFunction::makeFromBoxedFunction<refuse>());
}

}  // namespace
