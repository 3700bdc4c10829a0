// Dispatch stubs: ATen's function does the checks, the promotion and the shapes, then calls the device.
//
// PyTorch expects two registrations: the inner kernel on the stub, and the operator to ATen's function.
// With only the second, a call says "missing kernel". The stub's layout depends on the macros that
// libtorch was built with; see compat.h.
#pragma once

#include "reference_backend/integration/parts.h"

namespace openreg::reference {

/// The inner kernel of aten::abs.out. For a complex input the iterator's output is complex too.
void abs_kernel(at::TensorIteratorBase& iterator);

void register_stubs(const Stubs& stubs);

}  // namespace openreg::reference
