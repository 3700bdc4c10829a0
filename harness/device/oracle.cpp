#include "harness/device/oracle.h"

#include <ATen/Context.h>
#include <ATen/autocast_mode.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <cfenv>

#include "harness/device/runtime.h"

namespace conform {
namespace {

/// Backends have to take over some questions about tensors, and pinning, for every device.
bool computes(const c10::OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  return !schema.name().ends_with("pin_memory") &&
         (schema.is_mutable() || std::ranges::any_of(schema.returns(), [](const c10::Argument& result) {
            return result.type()->kind() != c10::TypeKind::BoolType;
          }));
}

/// Where the kernels that a call on the CPU passes through were registered.
std::string origin_of(const c10::OperatorHandle& op) {
  std::string origin;
  for (const c10::DispatchKey key : {c10::DispatchKey::CPU, c10::DispatchKey::AutogradCPU}) {
    origin += op.hasComputedKernelForDispatchKey(key) ? op.getComputedKernelForDispatchKey(key).debug() : "";
  }
  return origin;
}

}  // namespace

template <typename Get, typename Set>
void Oracle::keep(const char* name, Get get, Set set) {
  settings_.push_back({name, [=, before = get()] {
                         const bool has_changed = get() != before;
                         if (has_changed) {
                           set(before);
                         }
                         return has_changed;
                       }});
}

Oracle::Oracle() {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = name.name.starts_with("aten::") ? dispatcher.findSchema(name) : std::nullopt;
    if (op && computes(*op)) {
      kernels_.push_back({*op, origin_of(*op)});
    }
  }
  at::Context* context = &at::globalContext();
  keep("the default dtype", c10::get_default_dtype, c10::set_default_dtype);
  keep("whether gradients are recorded", c10::GradMode::is_enabled, c10::GradMode::set_enabled);
  keep("the rounding mode", [] { return std::fegetround(); }, [](int mode) { std::fesetround(mode); });
  keep("whether subnormal numbers are kept", keeps_subnormals,
       [](bool keeps) { at::Context::setFlushDenormal(!keeps); });
  keep(
      "whether algorithms are deterministic", [=] { return context->deterministicAlgorithms(); },
      [=](bool value) { context->setDeterministicAlgorithms(value, /*warn_only=*/false); });
  keep(
      "autocast on the CPU", [] { return at::autocast::is_autocast_enabled(c10::kCPU); },
      [](bool value) { at::autocast::set_autocast_enabled(c10::kCPU, value); });
  for (const at::Float32Op op : {at::Float32Op::MATMUL, at::Float32Op::CONV, at::Float32Op::RNN}) {
    keep(
        "the precision of float32 on the CPU",
        [=] {
          const at::Float32Precision precision = context->float32Precision(at::Float32Backend::MKLDNN, op);
          return precision == at::Float32Precision::NONE ? at::Float32Precision::IEEE : precision;
        },
        [=](at::Float32Precision value) {
          context->setFloat32Precision(at::Float32Backend::MKLDNN, op, value);
        });
  }
}

void Oracle::review() {
  for (const auto& [op, origin] : kernels_) {
    if (origin_of(op) != origin) {
      replaced_kernels_.insert(c10::toString(op.operator_name()));
    }
  }
  for (const Setting& setting : settings_) {
    if (setting.restore()) {
      changed_settings_.insert(setting.name);
    }
  }
}

}  // namespace conform
