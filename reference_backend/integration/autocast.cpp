#include "reference_backend/integration/autocast.h"

#include <ATen/autocast_mode.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <span>

namespace openreg::reference {
namespace {

using c10::impl::ExcludeDispatchKeyGuard;
using torch::jit::Stack;

constexpr c10::DeviceType device_type = c10::kPrivateUse1;
constexpr c10::DispatchKey autocast_key = c10::DispatchKey::AutocastPrivateUse1;

std::span<c10::IValue> arguments_of(const c10::OperatorHandle& op, Stack* stack) {
  return std::span(*stack).last(op.schema().arguments().size());
}

void run_in(at::ScalarType dtype, const c10::OperatorHandle& op, Stack* stack) {
  const ExcludeDispatchKeyGuard no_autocast(autocast_key);
  for (c10::IValue& value : arguments_of(op, stack)) {
    if (value.isTensor()) {
      value = at::autocast::cached_cast(dtype, value.toTensor(), device_type);
    } else if (value.isTensorList()) {
      const std::vector<at::Tensor> tensors = value.toTensorVector();
      value = at::autocast::cached_cast(dtype, at::TensorList(tensors), device_type);
    }
  }
  op.callBoxed(stack);
}

/// The overloads of norm that take no dtype each have a twin that takes one last.
void run_twin_in_float32(const c10::OperatorHandle& op, Stack* stack) {
  const ExcludeDispatchKeyGuard no_autocast(autocast_key);
  if (!at::autocast::is_eligible(arguments_of(op, stack).front().toTensor(), device_type)) {
    op.callBoxed(stack);
    return;
  }
  const auto& [name, overload] = op.operator_name();
  const std::string twin = (overload == "Scalar" ? "ScalarOpt" : overload) + "_dtype";
  stack->emplace_back(at::kFloat);
  c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), twin.c_str()).callBoxed(stack);
}

// Its gradient does not fit float16, and its input has usually been rounded to that already.
void refuse_binary_cross_entropy(const c10::OperatorHandle& /*op*/, Stack* /*stack*/) {
  TORCH_CHECK(false,
              "binary_cross_entropy and BCELoss are unsafe to autocast. Leave out the sigmoid, and use ",
              "binary_cross_entropy_with_logits or BCEWithLogitsLoss");
}

}  // namespace

void run_in_lower_precision(const c10::OperatorHandle& op, Stack* stack) {
  run_in(at::autocast::get_autocast_dtype(device_type), op, stack);
}

void run_in_float32(const c10::OperatorHandle& op, Stack* stack) { run_in(at::kFloat, op, stack); }

void run_in_widest_dtype(const c10::OperatorHandle& op, Stack* stack) {
  at::ScalarType widest = at::autocast::get_autocast_dtype(device_type);
  for (const c10::IValue& value : arguments_of(op, stack)) {
    if (value.isTensor() && value.toTensor().defined()) {
      widest = at::autocast::prioritize(widest, value.toTensor(), device_type);
    }
  }
  run_in(widest, op, stack);
}

void default_to_float32(const c10::OperatorHandle& op, Stack* stack) {
  const ExcludeDispatchKeyGuard no_autocast(autocast_key);
  const std::span<c10::IValue> arguments = arguments_of(op, stack);
  const auto position = op.schema().argumentIndexWithName("dtype");
  TORCH_CHECK(position, "openreg: ", op.operator_name(), " has no dtype argument");
  if (arguments[*position].isNone() && at::autocast::is_eligible(arguments.front().toTensor(), device_type)) {
    arguments[*position] = at::kFloat;
  }
  op.callBoxed(stack);
}

// An entry of a list is (name) or (name, overload); that of the last list has the full name second.
#define OPENREG_NAME(name, ...) #name __VA_OPT__("." #__VA_ARGS__),
#define OPENREG_SECOND(function, name, ...) name,

std::map<std::string, BoxedKernel> autocast_policies() {
  std::map<std::string, BoxedKernel> policies;
  const auto add = [&](const BoxedKernel& policy, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      policies[name] = policy;
    }
  };
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): the macro joins a name and its overload
  add(run_in_lower_precision, {AT_FORALL_LOWER_PRECISION_FP(OPENREG_NAME)});
  add(run_in_float32, {AT_FORALL_FP32(OPENREG_NAME)});
  // NOLINTEND(bugprone-suspicious-missing-comma)
  add(default_to_float32, {AT_FORALL_FP32_SET_OPT_DTYPE(OPENREG_NAME)});
  add(run_in_widest_dtype, {AT_FORALL_PROMOTE(OPENREG_NAME)});
  add(run_twin_in_float32, {AT_FORALL_DIFFERENT_REDISPATCH_SIGNATURE(OPENREG_SECOND)});
  add(refuse_binary_cross_entropy, {"binary_cross_entropy"});
  return policies;
}

}  // namespace openreg::reference
