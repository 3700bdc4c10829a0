#include "harness/shadow/call_filter.h"

#include "harness/base/text.h"
#include "harness/device/device.h"
#include "harness/device/overloads.h"
#include "harness/operators/execute/call_observer.h"

namespace conform {
namespace {

using Key = c10::DispatchKey;

constexpr c10::DispatchKeySet kWrapperKeys{Key::Python, Key::FuncTorchBatched, Key::FuncTorchGradWrapper,
                                           Key::Batched, Key::Functionalize};

bool is_intercepted(c10::ArrayRef<const c10::IValue> arguments) {
  bool found = c10::impl::tls_is_dispatch_key_included(Key::Python) &&
               !c10::impl::tls_is_dispatch_key_excluded(Key::Python);
  for (const c10::IValue& value : arguments) {
    for_each_tensor(
        value, [&](const at::Tensor& tensor) { found = found || tensor.key_set().has_any(kWrapperKeys); });
  }
  return found;
}

}  // namespace

bool is_looked_through(const c10::OperatorHandle& op, const KnownOperator& known,
                       c10::ArrayRef<const c10::IValue> arguments, bool on_device) {
  const DeviceUnderTest& device = device_under_test();
  const Key autocast = on_device ? device.autocast_key : Key::AutocastCPU;
  if (is_intercepted(arguments) || is_before_autocast(op, autocast)) {
    return true;
  }
  if (has_device_kernel(op) || !known.usual->left_out_because.empty()) {
    return false;
  }
  // Another library's function may do more than compute, and must not run twice.
  if (!known.name.starts_with("aten::")) {
    return !op.hasKernelForDispatchKey(Key::CPU);
  }
  if (!known.usual->policy.chooses_kernels) {
    return op.hasKernelForDispatchKey(Key::CompositeImplicitAutograd) &&
           !op.hasKernelForDispatchKey(Key::CPU);
  }
  // As a whole, the values of attention with dropout could not be compared.
  const std::optional<int> dropout = op.schema().argumentIndexWithName("dropout_p");
  return on_device && dropout && arguments[*dropout].toDouble() > 0;
}

bool is_on_either_side(c10::ArrayRef<const c10::IValue> arguments) {
  bool holds = true;
  const auto note = [&](c10::Device device) {
    holds = holds && (device.is_cpu() || device.type() == device_type());
  };
  for (const c10::IValue& value : arguments) {
    if (value.isDevice()) {
      note(value.toDevice());
    }
    for_each_tensor(value, [&](const at::Tensor& tensor) { note(tensor.device()); });
  }
  return holds;
}

bool has_ordinary_values(c10::ArrayRef<c10::IValue> values) {
  return std::ranges::all_of(values, [](const c10::IValue& value) {
    if (value.isList()) {
      return has_ordinary_values(value.toListRef());
    }
    if (value.isTensor()) {
      const at::Tensor& tensor = value.toTensor();
      return !tensor.defined() || (is_ordinary(tensor) && !tensor.key_set().has_any(kWrapperKeys));
    }
    return value.isNone() || value.isInt() || value.isDouble() || value.isBool() || value.isComplexDouble() ||
           value.isString() || value.isDevice() || value.isGenerator();
  });
}

bool is_chosen(const protocol::CallChoice& choice, const CallSite& site) {
  const auto has_step = [&](const auto& range) {
    return range.first <= site.step && site.step <= range.second;
  };
  const auto has_module = [&](const std::string& glob) {
    const size_t open = site.module.rfind(" (");
    const std::string path = site.module.substr(0, open);
    return glob_matches(glob, path) || glob_matches(glob + ".*", path) ||
           glob_matches("* (" + glob + ")", site.module);
  };
  return (choice.steps.empty() || std::ranges::any_of(choice.steps, has_step)) &&
         (choice.modules.empty() || std::ranges::any_of(choice.modules, has_module));
}

}  // namespace conform
