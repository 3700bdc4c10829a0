// Autocast: which operators run in lower precision, and which must not.
//
// PyTorch expects a fallthrough on AutocastPrivateUse1, without which every operator in an autocast block
// raises, and a policy for each operator that casts, without which everything silently stays float32. The
// device module must also list its dtypes in get_amp_supported_dtype.
//
// The lists are PyTorch's own. KERNEL_PRIVATEUSEONE would instantiate a typed wrapper for each entry, which
// takes minutes to compile; one boxed kernel for each policy does the same work.
#pragma once

#include "reference_backend/integration/parts.h"

namespace openreg::reference {

std::map<std::string, BoxedKernel> autocast_policies();

// The policies. Each leaves float64, integer and CPU tensors as they are.

void run_in_lower_precision(const c10::OperatorHandle& op, torch::jit::Stack* stack);
void run_in_float32(const c10::OperatorHandle& op, torch::jit::Stack* stack);
void run_in_widest_dtype(const c10::OperatorHandle& op, torch::jit::Stack* stack);

/// For an operator with an optional `dtype` argument. One that the caller chose is kept.
void default_to_float32(const c10::OperatorHandle& op, torch::jit::Stack* stack);

}  // namespace openreg::reference
