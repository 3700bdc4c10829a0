// Per-tensor affine quantization.
//
// PyTorch expects quantize_per_tensor on the plain key, and everything that takes a quantized tensor on
// QuantizedPrivateUse1, which the fallback does not cover. Reading a tensor back needs its parameters,
// int_repr, dequantize, the factories and a copy that carries the parameters along with the integers.
// The arithmetic is reached through two dispatch stubs.
#pragma once

#include "reference_backend/integration/parts.h"

namespace openreg::reference {

QuantizedKernels quantized_kernels();

/// aten::empty.memory_format, for a tensor whose parameters a copy is about to set.
at::Tensor empty_with_unit_scale(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                                 std::optional<at::Layout> layout, std::optional<at::Device> device,
                                 std::optional<bool> pin_memory,
                                 std::optional<at::MemoryFormat> memory_format);

void quantize_kernel(const at::Tensor& real, at::Tensor& quantized, double scale, int64_t zero_point);
void dequantize_kernel(const at::Tensor& quantized, at::Tensor& real, double scale, int64_t zero_point);

}  // namespace openreg::reference
