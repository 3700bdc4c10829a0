// A device without double precision. Casts and results are allocated by the factories, so refusing there
// leaves one other way to such a tensor: viewing the bytes of another. Host tensors may have any dtype.

#include <ATen/ops/view_native.h>

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/factories.h"
#include "reference_backend/integration/guard.h"

namespace openreg::faults {
namespace {

constexpr std::array refused_dtypes{at::kDouble, at::kComplexDouble};

void check_dtype(at::ScalarType dtype) {
  TORCH_CHECK_TYPE(std::ranges::count(refused_dtypes, dtype) == 0, "openreg: the device cannot hold ", dtype,
                   " tensors; use single precision");
}

class SinglePrecisionGuard : public Guard {
 public:
  c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
    c10::DeviceCapability capability = Guard::getDeviceCapability(device);
    for (const at::ScalarType dtype : refused_dtypes) {
      capability.capability_data.capability_bits &= ~(uint64_t{1} << static_cast<int>(dtype));
    }
    return capability;
  }
};

void view_as_dtype(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  const at::ScalarType dtype = torch::jit::pop(stack).toScalarType();
  const at::Tensor self = torch::jit::pop(stack).toTensor();
  check_dtype(dtype);
  torch::jit::push(stack, at::native::view_dtype(self, dtype));
}

}  // namespace

OPENREG_FAULT(reduced_no_float64) {
  parts.guard = new SinglePrecisionGuard;
  parts.kernels.empty = [](auto sizes, auto dtype, auto... options) {
    check_dtype(c10::dtype_or_default(dtype));
    return empty(sizes, dtype, options...);
  };
  parts.kernels.empty_strided = [](auto sizes, auto strides, auto dtype, auto... options) {
    check_dtype(c10::dtype_or_default(dtype));
    return empty_strided(sizes, strides, dtype, options...);
  };
  parts.boxed_kernels["view.dtype"] = view_as_dtype;
}

}  // namespace openreg::faults
