#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_to_cpu.h>
#include <c10/util/thread_name.h>

#include <mutex>
#include <thread>

#include "reference_backend/faults/invocation.h"
#include "reference_backend/integration/arithmetic.h"

namespace openreg::faults {
namespace {

using Op = const c10::OperatorHandle&;

bool is_custom(Op op) { return !op.schema().name().starts_with("aten::"); }

/// Serves the operators outside ATen with `kernel`.
void for_custom_operators(Parts& parts, const BoxedKernel& kernel) {
  parts.fallback = [=](Op op, Stack* stack) {
    is_custom(op) ? kernel(op, stack) : fall_back_to_cpu(op, stack);
  };
}

}  // namespace

OPENREG_FAULT(add_ignores_alpha) {
  parts.kernels.add_out = [](const Tensor& self, const Tensor& other, const at::Scalar& /*alpha*/,
                             Tensor& out) -> Tensor& { return add_out(self, other, 1, out); };
}

OPENREG_FAULT(upload_runs_an_addition) {
  parts.kernels.copy_from = OPENREG_COPY {
    copy_from(source, destination, non_blocking);
    if (source.is_cpu() && destination.scalar_type() == at::kFloat) {
      (void)destination.add(0);
    }
    return destination;
  };
}

OPENREG_FAULT(fallback_reads_inputs_as_packed) { take_as_packed(parts, "topk.values", "self"); }

OPENREG_FAULT(fallback_writes_out_as_packed) {
  parts.kernels.copy_from_and_resize = [](const Tensor& source, const Tensor& destination) {
    copy_from_and_resize(source,
                         source.sizes() == destination.sizes() ? as_packed(destination) : destination);
    return destination;
  };
}

OPENREG_FAULT(fallback_never_resizes_out) {
  parts.boxed_kernels["cumsum.out"] = [](Op op, Stack* stack) {
    const Tensor out = stack->back().toTensor();
    if (out.sizes() != argument(op, stack, "self").toTensor().sizes()) {
      stack->back() = out.new_empty({0});
    }
    fall_back_to_cpu(op, stack);
    stack->back() = out;
  };
}

OPENREG_FAULT(fallback_resizes_only_empty_out) {
  parts.kernels.copy_from_and_resize = [](const Tensor& source, const Tensor& destination) {
    return destination.numel() == 0 ? copy_from_and_resize(source, destination)
                                    : copy_from(source, destination, false);
  };
}

OPENREG_FAULT(addmm_clears_out_first) {
  before(parts, "addmm.out", [](Op op, Stack* stack) { argument(op, stack, "out").toTensor().zero_(); });
}

OPENREG_FAULT(fallback_drops_the_second_output) {
  before(parts, "sort.values_stable", [](Op op, Stack* stack) {
    c10::IValue& indices = argument(op, stack, "indices");
    indices = indices.toTensor().zero_().clone();
  });
}

OPENREG_FAULT(fallback_drops_an_optional_tensor) {
  before(parts, "clamp.Tensor_out", [](Op op, Stack* stack) {
    if (!argument(op, stack, "min").isNone()) {
      argument(op, stack, "max") = c10::IValue();
    }
  });
}

OPENREG_FAULT(index_put_does_not_accumulate) {
  before(parts, "_index_put_impl_", [](Op op, Stack* stack) { argument(op, stack, "accumulate") = false; });
}

OPENREG_FAULT(fallback_results_go_to_the_current_device) {
  parts.fallback = [](Op op, Stack* stack) {
    fall_back_to_cpu(op, stack);
    const auto& returns = op.schema().returns();
    if (returns.size() == 1 && returns[0].alias_info() == nullptr && stack->back().isTensor()) {
      stack->back() = stack->back().toTensor().to(installed().guard->getDevice());
    }
  };
}

OPENREG_FAULT(fallback_uses_the_default_stream) {
  parts.fallback = [](Op op, Stack* stack) {
    const auto* guard = installed().guard;
    const c10::Stream previous = guard->exchangeStream(guard->getDefaultStream(common_device(op, *stack)));
    fall_back_to_cpu(op, stack);
    guard->exchangeStream(previous);
  };
}

// The staging buffer is refilled only by the thread that filled it last, as if no other could have come
// between.
OPENREG_FAULT(fallback_shares_a_buffer_between_threads) {
  parts.kernels.copy_from_and_resize = [](const Tensor& source, const Tensor& destination) {
    static std::mutex mutex;
    static auto* const staged = new Tensor;
    static std::thread::id owner;
    const std::lock_guard lock(mutex);
    if (std::exchange(owner, std::this_thread::get_id()) == std::this_thread::get_id() ||
        !staged->defined() || staged->sizes() != source.sizes() ||
        c10::getThreadName().starts_with("pt_autograd")) {
      *staged = source;
    }
    return copy_from_and_resize(*staged, destination);
  };
}

OPENREG_FAULT(fallback_accepts_a_host_out) {
  before(parts, "addmm.out", [](Op op, Stack* stack) {
    c10::IValue& out = argument(op, stack, "out");
    out = out.toTensor().to(argument(op, stack, "self").toTensor().device());
  });
}

OPENREG_FAULT(index_select_clamps_indices) {
  before(parts, "index_select", [](Op op, Stack* stack) {
    const int64_t size = argument(op, stack, "self").toTensor().size(argument(op, stack, "dim").toInt());
    c10::IValue& index = argument(op, stack, "index");
    index = index.toTensor().clamp(0, size - 1);
  });
}

OPENREG_FAULT(fallback_leaves_list_results_on_the_host) {
  for_custom_operators(parts, [](Op op, Stack* stack) {
    fall_back_to_cpu(op, stack);
    if (stack->back().isTensorList()) {
      stack->back() = at::_to_cpu(stack->back().toTensorVector());
    }
  });
}

OPENREG_FAULT(fallback_closes_gaps_in_optional_lists) {
  for_custom_operators(parts, [](Op op, Stack* stack) {
    if (stack->back().isOptionalTensorList()) {
      std::vector<std::optional<Tensor>> present = stack->back().toOptionalTensorVector();
      std::erase_if(present, [](const auto& tensor) { return !tensor; });
      stack->back() = c10::List<std::optional<Tensor>>(present);
    }
    fall_back_to_cpu(op, stack);
  });
}

OPENREG_FAULT(fallback_skips_mutable_optionals) {
  for_custom_operators(parts, [](Op op, Stack* stack) {
    if (op.schema().arguments().back().type()->kind() == c10::TypeKind::OptionalType &&
        stack->back().isTensor()) {
      stack->back() = stack->back().toTensor().clone();
    }
    fall_back_to_cpu(op, stack);
  });
}

OPENREG_FAULT(fallback_uploads_undefined_results) {
  for_custom_operators(parts, [](Op op, Stack* stack) {
    fall_back_to_cpu(op, stack);
    for (const c10::IValue& result : torch::jit::last(*stack, op.schema().returns().size())) {
      TORCH_CHECK(!result.isTensor() || result.toTensor().defined(), "tensor does not have a device");
    }
  });
}

OPENREG_FAULT(fallback_is_pytorchs_alone) {
  for_custom_operators(parts, [](Op op, Stack* stack) { at::native::cpu_fallback(op, stack); });
}

OPENREG_FAULT(foreach_add_skips_repeated_tensors) {
  parts.boxed_kernels["_foreach_add.List"] = [](Op op, Stack* stack) {
    const std::vector<Tensor> left = argument(op, stack, "self").toTensorVector();
    fall_back_to_cpu(op, stack);
    std::vector<Tensor> sums = stack->back().toTensorVector();
    for (size_t i = 1; i < left.size(); ++i) {
      sums[i] = left[i].is_same(left[i - 1]) ? sums[i - 1] : sums[i];
    }
    stack->back() = sums;
  };
}

OPENREG_FAULT(addcdiv_writes_as_packed) {
  take_as_packed(parts, "addcdiv.out", "self");
  take_as_packed(parts, "addcdiv.out", "out");
}

OPENREG_FAULT(fused_adamw_ignores_weight_decay) {
  before(parts, "_fused_adamw_", [](Op op, Stack* stack) { argument(op, stack, "weight_decay") = 0.0; });
}

}  // namespace openreg::faults
