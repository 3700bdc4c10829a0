#include "harness/device/overloads.h"

#include <algorithm>
#include <array>
#include <set>

#include "harness/base/text.h"
#include "harness/device/device.h"

namespace conform {
namespace {

/// PyTorch chooses these by the device, and never for a third party's.
bool is_for_built_in_devices(std::string_view name) {
  constexpr std::array kPatterns = {"*cudnn*",
                                    "*miopen*",
                                    "*mkldnn*",
                                    "*_for_cpu*",
                                    "*semi_structured*",
                                    "*conv_depthwise*",
                                    "*slow_conv*",
                                    "aten::_cslt_*",
                                    "aten::_triton_*",
                                    "aten::_efficient_attention_*",
                                    "aten::_flash_attention_*",
                                    "aten::_scaled_dot_product_flash_*",
                                    "aten::_scaled_dot_product_efficient_*",
                                    "aten::_fill_mem_eff_dropout_mask_",
                                    "aten::_mixed_dtypes_linear"};
  return matches_any(kPatterns, name);
}

bool has_vendor_kernel(const c10::OperatorHandle& op) {
  return device_type() == c10::kPrivateUse1 && has_device_kernel(op);
}

bool is_composite(const c10::OperatorHandle& op) {
  using Key = c10::DispatchKey;
  return std::ranges::any_of(std::array{Key::CompositeImplicitAutograd, Key::CompositeExplicitAutograd,
                                        Key::CompositeExplicitAutogradNonFunctional},
                             [&](Key key) { return op.hasKernelForDispatchKey(key); });
}

std::map<std::string, c10::OperatorHandle> all_operators() {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  std::map<std::string, c10::OperatorHandle> operators;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (const std::optional<c10::OperatorHandle> op = dispatcher.findSchema(name)) {
      operators.emplace(c10::toString(name), *op);
    }
  }
  return operators;
}

}  // namespace

bool has_device_kernel(const c10::OperatorHandle& op) {
  return op.hasKernelForDispatchKey(device_under_test().key) ||
         op.hasKernelForDispatchKey(device_under_test().autograd_key);
}

bool needs_backend_kernel(const c10::OperatorHandle& op) {
  using Key = c10::DispatchKey;
  const auto has = [&](Key key) { return op.hasKernelForDispatchKey(key); };
  const std::string& name = op.operator_name().name;
  // PyTorch calls these on other devices only, so the CPU has no kernel. Their out= forms are generated.
  if (name.ends_with("_overrideable") || name.ends_with("_overrideable_backward") ||
      name.starts_with("aten::_thnn_fused_")) {
    return op.operator_name().overload_name.empty() && !has(Key::CompositeImplicitAutograd);
  }
  return has(Key::CPU) && !is_composite(op);
}

std::vector<std::string> vendor_operators() {
  // PyTorch's collectives and FSDP have kernels for every device, and some of our cases define operators.
  constexpr std::array kOthers = {"aten::*", "c10d::*",     "_c10d_functional*",
                                  "fsdp::*", "symm_mem::*", "conform*"};
  std::vector<std::string> names;
  for (const auto& [name, op] : all_operators()) {
    if (has_vendor_kernel(op) && !matches_any(kOthers, name)) {
      names.push_back(name);
    }
  }
  return names;
}

KnownOverloads known_overloads(const std::vector<std::string>& cuda_kernels) {
  const std::set<std::string> of_cuda(cuda_kernels.begin(), cuda_kernels.end());
  KnownOverloads known{.vendor = vendor_operators()};
  for (const auto& [name, op] : all_operators()) {
    if (!name.starts_with("aten::")) {
      continue;
    }
    const bool is_served = needs_backend_kernel(op) || of_cuda.contains(name);
    if (is_served && !is_for_built_in_devices(name)) {
      (of_cuda.empty() || of_cuda.contains(name) ? known.counted : known.further).push_back(name);
    } else if (has_vendor_kernel(op)) {
      known.further.push_back(name);
    } else {
      (is_composite(op) && !is_served ? known.composite : known.other_devices).push_back(name);
    }
  }
  return known;
}

}  // namespace conform
