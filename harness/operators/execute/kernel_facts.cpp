#include "harness/operators/execute/kernel_facts.h"

#include <mutex>
#include <unordered_map>

#include "harness/device/device.h"
#include "harness/device/overloads.h"
#include "harness/results/failure_groups.h"

namespace conform {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return name.starts_with("aten::") && std::ranges::find(names, name.substr(6)) != names.end();
}

bool is_on_cpu(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().defined() && value.toTensor().is_cpu();
}

}  // namespace

KernelFacts::KernelFacts(const c10::OperatorHandle& op)
    : name(name_of_operator(op.operator_name())),
      family(family_of(name)),
      needs_kernel(needs_backend_kernel(op)),
      has_kernel(has_device_kernel(op)),
      moves(is_among(family, {"copy", "_copy_from", "_copy_from_and_resize", "_to_copy", "to", "item",
                              "_local_scalar_dense", "is_nonzero"})) {
  const c10::FunctionSchema& schema = op.schema();
  const bool allocates = is_among(family, {"empty", "empty_strided", "empty_like", "resize", "clone", "set"});
  const c10::AliasInfo* alias = schema.returns().empty() ? nullptr : schema.returns().front().alias_info();
  computes = !moves && !allocates && (alias == nullptr || alias->isWrite());
  dtype_argument = allocates ? schema.argumentIndexWithName("dtype") : std::nullopt;
}

bool KernelFacts::needs_fallback() const {
  return needs_kernel && !has_kernel &&
         c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(device_under_test().key);
}

const KernelFacts& facts_of(const at::RecordFunction& call) {
  // The name belongs to the schema, so its address tells overloads apart.
  static std::unordered_map<const char*, KernelFacts> all;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // An operator that was removed leaves its address to another.
  if (const auto known = all.find(call.name());
      known != all.end() && known->second.name.starts_with(call.name())) {
    return known->second;
  }
  const std::optional<c10::OperatorName> name = call.operator_name();
  const auto op = name ? c10::Dispatcher::singleton().findSchema(*name) : std::nullopt;
  // Other events, such as autograd's, have their names at a new address each time, and would fill the map.
  static const KernelFacts of_no_operator;
  return op ? all[call.name()] = KernelFacts(*op) : of_no_operator;
}

bool is_download(const KernelFacts& op, c10::ArrayRef<const c10::IValue> inputs) {
  return (op.name == "aten::copy_" && is_on_cpu(inputs[0])) ||
         (op.name == "aten::_copy_from" && is_on_cpu(inputs[1]));
}

Sides sides_of(c10::ArrayRef<const c10::IValue> inputs) {
  Sides sides;
  for (const c10::IValue& input : inputs) {
    sides.on_device = sides.on_device || (input.isDevice() && input.toDevice().type() == device_type());
    for_each_tensor(input, [&](const at::Tensor& tensor) {
      (tensor.device().type() == device_type() ? sides.on_device : sides.on_host) = true;
    });
  }
  return sides;
}

}  // namespace conform
