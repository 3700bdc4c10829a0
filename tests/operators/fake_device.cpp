#include "tests/operators/fake_device.h"

#include <ATen/EmptyTensor.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/library.h>

#include "harness/operators/execute/executor.h"

namespace conform::testing {
namespace {

using at::Tensor;

const c10::Device kDevice(c10::kPrivateUse1, 0);
const c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);
const FakeFault* active_fault = nullptr;

struct HostMemory : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    void* const memory = c10::alloc_cpu(bytes);
    return {memory, memory, c10::free_cpu, kDevice};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
} host_memory;

Tensor on_host(const Tensor& tensor) {
  if (tensor.is_cpu()) {
    return tensor;
  }
  const c10::Storage storage(c10::Storage::use_byte_size_t(), tensor.storage().nbytes(),
                             c10::DataPtr(tensor.storage().mutable_data(), c10::kCPU));
  return view_like(at::empty({0}, tensor.dtype()).set_(storage), tensor);
}

Tensor copy_from(const Tensor& source, const Tensor& destination, bool /*non_blocking*/) {
  on_host(destination).copy_(on_host(source));
  return destination;
}

Tensor resize_and_copy(const Tensor& source, const Tensor& destination) {
  if (source.sizes() != destination.sizes()) {
    const c10::Storage& storage = destination.storage();
    storage.set_data_ptr_noswap(host_memory.allocate(source.nbytes()));
    storage.set_nbytes(source.nbytes());
    destination.unsafeGetTensorImpl()->set_sizes_contiguous(source.sizes());
  }
  return copy_from(source, destination, false);
}

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  // As a device with unified memory may.
  if (op.operator_name() == c10::OperatorName("aten::cosh", "out") &&
      stack->front().toTensor().sizes() == stack->back().toTensor().sizes() &&
      stack->front().toTensor().dtype() == stack->back().toTensor().dtype()) {
    on_host(stack->back().toTensor()).copy_(on_host(stack->front().toTensor()).cosh());
    *stack = {stack->back()};
    return;
  }
  const bool is_wrong =
      active_fault != nullptr && op.schema().name() == active_fault->op && active_fault->applies(*stack);
  at::native::cpu_fallback(op, stack);
  if (is_wrong) {
    active_fault->spoil(on_host(stack->front().toTensor()));
  }
}

using Dtype = std::optional<at::ScalarType>;
using Layout = std::optional<at::Layout>;
using Device = std::optional<at::Device>;

Tensor empty(at::IntArrayRef sizes, Dtype dtype, Layout /*layout*/, Device /*device*/,
             std::optional<bool> /*pin*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, &host_memory, kKeys, c10::dtype_or_default(dtype), format);
}

Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, Dtype dtype, Layout /*layout*/,
                     Device /*device*/, std::optional<bool> /*pin*/) {
  return at::detail::empty_strided_generic(sizes, strides, &host_memory, kKeys, c10::dtype_or_default(dtype));
}

C10_REGISTER_GUARD_IMPL(PrivateUse1, c10::impl::NoOpDeviceGuardImpl<c10::kPrivateUse1>);

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("_copy_from", copy_from);
  library.impl("_copy_from_and_resize", resize_and_copy);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  // Directly, so that a fault sees the call as it was made.
  for (const char* name :
       {"add.Tensor", "add_.Tensor", "mm", "sum.dim_IntList", "sin", "sin_", "topk", "linalg_cholesky_ex"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<run_on_cpu>());
  }
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<run_on_cpu>());
}

}  // namespace

FakeFault::FakeFault(std::string op, Applies applies, Spoil spoil)
    : op(std::move(op)), applies(std::move(applies)), spoil(std::move(spoil)) {
  active_fault = this;
}

FakeFault::~FakeFault() { active_fault = nullptr; }

OperatorRequest request_for(const std::string& op, const std::string& call, Depth depth) {
  static Runtime runtime;
  static DeviceArithmetic arithmetic(runtime, kDevice, {});
  return {.parameters = {.name = op,
                         .dtype = "float32",
                         .depth = depth,
                         .calls = {{nlohmann::json::parse(call), "the test"}}},
          .target = {.runtime = runtime,
                     .arithmetic = arithmetic,
                     .device = kDevice,
                     .dtypes = {at::kBool, at::kInt, at::kLong, at::kHalf, at::kFloat, at::kDouble},
                     .has_storage = true},
          .seed = 1};
}

Sample sample_for(const std::string& op, const std::string& call, uint64_t seed) {
  const c10::OperatorHandle handle = find_operator(op).value();
  return sample_of(handle, Policy(handle, nlohmann::json::object()), nlohmann::json::parse(call), at::kFloat,
                   seed);
}

std::optional<Invocation> after(const Sample& sample, const Transforms& transforms) {
  const auto results_of = [](const Call& call) {
    return Executor().run({.call = call}, nullptr, c10::kCPU, true).result_values();
  };
  return transformed(sample.call, transforms,
                     {Policy(sample.call.op, nlohmann::json::object()), at::kFloat, results_of});
}

}  // namespace conform::testing
