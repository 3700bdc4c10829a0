#include "reference_backend/faults/invocation.h"

#include "reference_backend/integration/network/call.h"

namespace openreg::faults {

Invocation::Invocation(const c10::OperatorHandle& op, Stack* stack, const BoxedKernel& kernel)
    : op_(&op),
      stack_(stack),
      kernel_(&kernel),
      arguments_(torch::jit::pop(*stack, op.schema().arguments().size())) {}

c10::IValue& Invocation::operator[](const char* name) { return argument(*op_, &arguments_, name); }

Tensor Invocation::tensor(const char* name) {
  const c10::IValue& value = (*this)[name];
  return value.isNone() ? Tensor() : value.toTensor();
}

Tensor Invocation::host(const char* name) {
  const Tensor given = tensor(name);
  return given.defined() ? given.to(at::kCPU, given.scalar_type(), /*non_blocking=*/false, /*copy=*/true)
                         : given;
}

void Invocation::run() {
  if (!std::exchange(has_run_, true)) {
    stack_->insert(stack_->end(), arguments_.begin(), arguments_.end());
    (*kernel_)(*op_, stack_);
  }
}

c10::IValue& Invocation::result(size_t index) {
  run();
  return torch::jit::peek(*stack_, index, op_->schema().returns().size());
}

Tensor Invocation::host_result(size_t index) { return result(index).toTensor().cpu(); }

void Invocation::overwrite(const Tensor& values, size_t index) {
  const Tensor target = result(index).toTensor();
  if (target.numel() > 0) {
    copy_from(values.to(target.scalar_type()).expand(target.sizes()), target, /*non_blocking=*/false);
  }
}

BoxedKernel edited(const BoxedKernel& kernel, const std::function<void(Invocation&)>& edit) {
  return [=](const c10::OperatorHandle& op, Stack* stack) {
    Invocation call(op, stack, kernel);
    edit(call);
    call.run();
  };
}

void around(Parts& parts, const std::string& name, const std::function<void(Invocation&)>& edit) {
  parts.boxed_kernels[name] =
      edited(parts.boxed_kernels.contains(name) ? parts.boxed_kernels[name] : fall_back_to_cpu, edit);
}

void fix_argument(Parts& parts, const std::string& name, const char* key, const c10::IValue& value) {
  around(parts, name, [=](Invocation& call) { call[key] = value; });
}

void take_as_packed(Parts& parts, const std::string& name, const char* key) {
  around(parts, name, [key](Invocation& call) { call[key] = as_packed(call.tensor(key)); });
}

bool is_float_array(const Tensor& tensor) {
  return is_usual_float(tensor.scalar_type()) && tensor.dim() > 0 && tensor.numel() > 0;
}

}  // namespace openreg::faults
