#include "reference_backend/integration/quantized.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/_make_per_tensor_quantized_tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/q_scale_native.h>
#include <ATen/ops/q_zero_point_native.h>
#include <ATen/ops/qscheme_native.h>
#include <ATen/ops/quantize_per_tensor.h>
#include <ATen/quantized/QTensorImpl.h>
#include <ATen/quantized/Quantizer.h>

#include "reference_backend/integration/compat.h"
// After compat.h, which settles the layout of a stub.
#include <ATen/native/quantized/AffineQuantizer.h>

#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"

namespace openreg::reference {
namespace {

using at::Tensor;

/// A plain tensor over the integers of a quantized one, on the same device.
Tensor integers_of(const Tensor& quantized) {
  const c10::DispatchKey key = quantized.is_cpu() ? c10::DispatchKey::CPU : c10::DispatchKey::PrivateUse1;
  Tensor integers = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(quantized.storage()), c10::DispatchKeySet(key),
      c10::scalarTypeToTypeMeta(c10::toUnderlying(quantized.scalar_type())));
  integers.unsafeGetTensorImpl()->set_sizes_and_strides(quantized.sizes(), quantized.strides(),
                                                        quantized.storage_offset());
  return integers;
}

Tensor empty_affine(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                    std::optional<at::Layout> layout, std::optional<at::Device> device,
                    std::optional<bool> pin_memory, double scale, int64_t zero_point,
                    std::optional<at::MemoryFormat> memory_format) {
  const at::ScalarType type = c10::dtype_or_default(dtype);
  TORCH_CHECK_NOT_IMPLEMENTED(type == at::kQUInt8 || type == at::kQInt8 || type == at::kQInt32,
                              "openreg: a quantized tensor must be quint8, qint8 or qint32, not ", type);
  const Tensor integers =
      installed().kernels.empty(sizes, c10::toUnderlying(type), layout, device, pin_memory, memory_format);
  Tensor quantized = at::detail::make_tensor<at::QTensorImpl>(
      c10::Storage(integers.storage()), c10::DispatchKeySet(c10::DispatchKey::QuantizedPrivateUse1),
      c10::scalarTypeToTypeMeta(type), at::make_per_tensor_affine_quantizer(scale, zero_point, type));
  quantized.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, integers.strides());
  return quantized;
}

Tensor empty_affine_like(const Tensor& model, at::ScalarType dtype, double scale, int64_t zero_point) {
  return installed().quantized.empty_affine(model.sizes(), dtype, at::kStrided, model.device(), false, scale,
                                            zero_point, model.suggest_memory_format());
}

Tensor empty_plain_like(const Tensor& model, at::ScalarType dtype) {
  return at::empty(model.sizes(), model.options().dtype(dtype), model.suggest_memory_format());
}

Tensor quantize_per_tensor(const Tensor& real, double scale, int64_t zero_point, at::ScalarType dtype) {
  Tensor quantized = empty_affine_like(real, dtype, scale, zero_point);
  return at::native::quantize_tensor_per_tensor_affine(real, quantized, scale, zero_point);
}

Tensor dequantize(const Tensor& quantized) {
  Tensor real = empty_plain_like(quantized, at::kFloat);
  return at::native::dequantize_tensor_per_tensor_affine(quantized, real, quantized.q_scale(),
                                                         quantized.q_zero_point());
}

Tensor from_int_repr(const Tensor& integers, double scale, int64_t zero_point) {
  Tensor quantized = empty_affine_like(integers, c10::toQIntType(integers.scalar_type()), scale, zero_point);
  integers_of(quantized).copy_(integers);
  return quantized;
}

Tensor int_repr(const Tensor& quantized) {
  return empty_plain_like(quantized, c10::toUnderlying(quantized.scalar_type()))
      .copy_(integers_of(quantized));
}

Tensor copy_quantized(const Tensor& source, const Tensor& destination, bool non_blocking) {
  TORCH_CHECK(destination.is_quantized(),
              "Copying from quantized Tensor to non-quantized Tensor is not allowed, please use dequantize");
  if (!source.is_quantized()) {
    const Tensor quantized = at::quantize_per_tensor(source, destination.q_scale(),
                                                     destination.q_zero_point(), destination.scalar_type());
    return copy_quantized(quantized, destination, non_blocking);
  }
  TORCH_CHECK_NOT_IMPLEMENTED(source.qscheme() == at::kPerTensorAffine,
                              "openreg: only per-tensor affine quantization is supported");
  TORCH_CHECK(source.dtype() == destination.dtype(), "openreg: cannot copy ", source.dtype(), " to ",
              destination.dtype());
  installed().kernels.copy_from(integers_of(source), integers_of(destination), non_blocking);
  at::set_quantizer_(destination, at::get_qtensorimpl(source)->quantizer());
  return destination;
}

}  // namespace

QuantizedKernels quantized_kernels() {
  return {
      .quantize_per_tensor = quantize_per_tensor,
      .from_int_repr = from_int_repr,
      .empty_affine = empty_affine,
      .q_scale = at::native::q_scale_quant,
      .q_zero_point = at::native::q_zero_point_quant,
      .qscheme = at::native::qscheme_quant,
      .int_repr = int_repr,
      .dequantize = dequantize,
      .copy_from = copy_quantized,
      .generic_kernels = true,
  };
}

Tensor empty_with_unit_scale(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                             std::optional<at::Layout> layout, std::optional<at::Device> device,
                             std::optional<bool> pin_memory, std::optional<at::MemoryFormat> memory_format) {
  return installed().quantized.empty_affine(sizes, dtype, layout, device, pin_memory, 1.0, 0, memory_format);
}

void quantize_kernel(const Tensor& real, Tensor& quantized, double scale, int64_t zero_point) {
  launch(current_stream(real.device()),
         [from = readable_alias(real), to = writable_alias(integers_of(quantized)), scale, zero_point,
          dtype = quantized.scalar_type()] {
           to.copy_(integers_of(at::quantize_per_tensor(from, scale, zero_point, dtype)));
         });
}

void dequantize_kernel(const Tensor& quantized, Tensor& real, double scale, int64_t zero_point) {
  launch(current_stream(real.device()),
         [from = readable_alias(integers_of(quantized)), to = writable_alias(real), scale, zero_point] {
           to.copy_(at::_make_per_tensor_quantized_tensor(from, scale, zero_point).dequantize());
         });
}

}  // namespace openreg::reference
