#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <string>
#include <vector>

#include "harness/results/overloads.h"

namespace conform {

/// Whether one is registered for the device under test, above autograd or below it.
bool has_device_kernel(const c10::OperatorHandle& op);

/// Whether a backend must supply this overload itself, by a kernel or a fallback: PyTorch cannot build it
/// from others.
bool needs_backend_kernel(const c10::OperatorHandle& op);

/// The operators outside PyTorch for which the backend has registered a kernel, by name.
std::vector<std::string> vendor_operators();

/// `cuda_kernels` are as Runtime gives them.
KnownOverloads known_overloads(const std::vector<std::string>& cuda_kernels);

}  // namespace conform
