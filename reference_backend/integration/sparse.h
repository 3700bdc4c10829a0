// Sparse tensors, in COO and the compressed layouts.
//
// Each has a dispatch key of its own, which neither the dense kernels nor the dense fallback serve. A sparse
// tensor is a few dense ones, and ATen's functions that make, copy and take apart sparse tensors suit any
// device. Only those that compute need kernels, for which this backend goes to the CPU.
#pragma once

#include "reference_backend/integration/parts.h"

namespace openreg::reference {

/// A kernel for each operator that has one under `cpu_key`, which is SparseCPU or SparseCsrCPU.
std::map<std::string, BoxedKernel> sparse_kernels(c10::DispatchKey cpu_key);

}  // namespace openreg::reference
