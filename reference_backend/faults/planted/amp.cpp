#include <ATen/autocast_mode.h>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/autocast.h"

namespace openreg::faults {
namespace {

using Op = const c10::OperatorHandle&;

constexpr c10::DispatchKey autocast_key = c10::DispatchKey::AutocastPrivateUse1;
constexpr const char* unscale = "_amp_foreach_non_finite_check_and_unscale_";

/// Gives mm a policy that casts each operand with `cast`.
void cast_mm_with(Parts& parts, Tensor (*cast)(const Tensor&, at::ScalarType)) {
  parts.autocast_policies["mm"] = [=](Op op, Stack* stack) {
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(autocast_key);
    for (const char* name : {"self", "mat2"}) {
      c10::IValue& value = argument(op, stack, name);
      value = cast(value.toTensor(), at::autocast::get_autocast_dtype(c10::kPrivateUse1));
    }
    op.callBoxed(stack);
  };
}

Tensor cast_if_eligible(const Tensor& tensor, at::ScalarType dtype) {
  return at::autocast::is_eligible(tensor, c10::kPrivateUse1) ? tensor.to(dtype) : tensor;
}

}  // namespace

OPENREG_FAULT(autocast_is_not_registered) {
  parts.autocast_fallthrough = false;
  parts.autocast_policies.clear();
}

OPENREG_FAULT(autocast_has_no_fallthrough) { parts.autocast_fallthrough = false; }

OPENREG_FAULT(autocast_has_no_policies) { parts.autocast_policies.clear(); }

OPENREG_FAULT(autocast_lacks_some_policies) {
  for (const char* name : {"bmm", "softmax.int", "dot"}) {
    parts.autocast_policies.erase(name);
  }
}

OPENREG_FAULT(autocast_always_uses_float16) {
  cast_mm_with(parts, [](const Tensor& tensor, at::ScalarType /*dtype*/) {
    return cast_if_eligible(tensor, at::kHalf);
  });
}

OPENREG_FAULT(autocast_lowers_float64) {
  cast_mm_with(parts, [](const Tensor& tensor, at::ScalarType dtype) { return tensor.to(dtype); });
}

OPENREG_FAULT(autocast_detaches_its_casts) {
  cast_mm_with(parts, [](const Tensor& tensor, at::ScalarType dtype) {
    return cast_if_eligible(tensor.detach(), dtype);
  });
}

OPENREG_FAULT(autocast_never_clears_its_cache) {
  cast_mm_with(parts, [](const Tensor& tensor, at::ScalarType dtype) {
    // The weight is kept too, so that no other tensor gets its address.
    thread_local auto* const cache = new std::map<const void*, std::pair<Tensor, Tensor>>;
    const Tensor cast = cast_if_eligible(tensor, dtype);
    return tensor.requires_grad()
               ? cache->try_emplace(tensor.unsafeGetTensorImpl(), tensor, cast).first->second.second
               : cast;
  });
}

OPENREG_FAULT(autocast_policy_leaves_autocast_off) {
  parts.autocast_policies["mm"] = [](Op op, Stack* stack) {
    run_in_lower_precision(op, stack);
    c10::impl::tls_set_dispatch_key_excluded(autocast_key, true);
  };
}

OPENREG_FAULT(unscale_zeroes_half_precision) {
  before(parts, unscale, [](Op op, Stack* stack) {
    for (const Tensor& gradient : argument(op, stack, "self").toTensorVector()) {
      if (gradient.element_size() == 2) {
        gradient.zero_();
      }
    }
  });
}

OPENREG_FAULT(unscale_overlooks_nan) {
  before(parts, unscale, [](Op op, Stack* stack) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    for (const Tensor& gradient : argument(op, stack, "self").toTensorVector()) {
      gradient.nan_to_num_(0, infinity, -infinity);
    }
  });
}

OPENREG_FAULT(unscale_overlooks_overflow_in_bfloat16) {
  before(parts, unscale, [](Op op, Stack* stack) {
    for (const Tensor& gradient : argument(op, stack, "self").toTensorVector()) {
      if (gradient.scalar_type() == at::kBFloat16) {
        gradient.nan_to_num_();
      }
    }
  });
}

OPENREG_FAULT(unscale_clears_the_overflow_flag) {
  before(parts, unscale, [](Op op, Stack* stack) { argument(op, stack, "found_inf").toTensor().zero_(); });
}

OPENREG_FAULT(growth_tracker_is_not_written_back) {
  before(parts, "_amp_update_scale_", [](Op op, Stack* stack) {
    c10::IValue& tracker = argument(op, stack, "growth_tracker");
    tracker = tracker.toTensor().clone();
  });
}

OPENREG_FAULT(scalar_overflow_flag_is_not_written_back) {
  before(parts, unscale, [](Op op, Stack* stack) {
    if (c10::IValue& flag = argument(op, stack, "found_inf"); flag.toTensor().dim() == 0) {
      flag = flag.toTensor().clone();
    }
  });
}

OPENREG_FAULT(autocast_lowers_out_forms) {
  parts.autocast_policies["mm.out"] = parts.autocast_policies.at("mm");
}

}  // namespace openreg::faults
