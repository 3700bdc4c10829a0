// The variants that leave a call's values and operator alone: layouts, gradients and the device.

#include "harness/operators/generate/variants.h"

#include "harness/device/device.h"
#include "harness/operators/check/distance.h"

namespace conform {
namespace {

using Effort = VariantContext::Effort;

constexpr size_t kMostSlotsAlone = 4;

Variant arrangement_variant(const Call& call, std::optional<size_t> slot, Arrangement arrangement) {
  const std::vector<Slot> slots = call.slots();
  const std::string subject =
      slot || slots.size() == 1 ? call.label(slots[slot.value_or(0)]) + " is " : "the inputs are ";
  return {subject + describe(arrangement), call,
          [=](const Call& given) { return with_arrangement(given, slot, arrangement); }};
}

void generate_arrangement(VariantContext& context, Arrangement arrangement, size_t further_calls) {
  const auto is_rich = rich_among(context.calls);
  const auto suits = [&](const Call& call) {
    const bool needs_more = arrangement == Arrangement::permuted || arrangement == Arrangement::channels_last;
    const std::vector<Slot> slots = call.slots();
    return is_rich(call) && std::ranges::any_of(slots, [&](const Slot& slot) {
             return !needs_more || call.tensor(slot).dim() >= (arrangement == Arrangement::permuted ? 3 : 4);
           });
  };
  bool each_alone = context.effort != Effort::light;
  for (const Call* call : context.choose(1, 1 + further_calls, suits)) {
    const size_t count = call->slots().size();
    for (size_t slot = 0; each_alone && count > 1 && slot < std::min(count, kMostSlotsAlone); ++slot) {
      context.offer(arrangement_variant(*call, slot, arrangement));
    }
    context.offer(arrangement_variant(*call, std::nullopt, arrangement));
    each_alone = context.effort == Effort::deep;
  }
}

bool has_ties(const Call& call) {
  const at::Tensor values = std::get<0>(call.arguments.front().toTensor().flatten().sort());
  return values.numel() > 1 && values.diff().eq(0).any().item<bool>();
}

/// A vendor's operator need not be differentiable, even when its twin is.
bool is_for_inference(const c10::OperatorHandle& op) {
  using Key = c10::DispatchKey;
  return op.operator_name().getNamespace() != "aten" && !op.hasKernelForDispatchKey(Key::Autograd) &&
         !op.hasKernelForDispatchKey(device_under_test().autograd_key) &&
         !op.hasKernelForDispatchKey(Key::CompositeImplicitAutograd);
}

Dress with_gradients(Trial::Upstream upstream, bool first_only, const Policy& policy) {
  return [=, &policy](const Call& call) -> std::optional<Trial> {
    Trial trial{.call = call, .upstream = upstream};
    const std::vector<Slot> slots = call.slots();
    for (size_t index = 0; index < slots.size() && (!first_only || trial.leaves.empty()); ++index) {
      const size_t argument = slots[index].argument;
      if (is_inexact(call.tensor(slots[index])) && !call.is_written(argument) &&
          !call.parameter(argument).name().starts_with("running_")) {
        trial.leaves.push_back(index);
      }
    }
    // The gradient goes to whichever of the tied elements was chosen, and follows the order of the results.
    const bool is_ambiguous = !policy.invariant.empty() && !trial.leaves.empty() &&
                              (has_ties(call) || call.named("sorted") == c10::IValue(false));
    return trial.leaves.empty() || is_ambiguous ? std::nullopt : std::optional(trial);
  };
}

}  // namespace

std::vector<const Call*> VariantContext::choose(size_t light, size_t lead,
                                                const std::function<bool(const Call&)>& suits, size_t deep) {
  std::vector<const Call*> fit;
  std::ranges::copy_if(calls, std::back_inserter(fit), [&](const Call* call) { return suits(*call); });
  const size_t count = effort == Effort::light ? light : effort == Effort::lead ? lead : deep;
  if (fit.size() <= count) {
    return fit;
  }
  std::vector<const Call*> chosen(count);
  turn += 3;
  for (size_t index = 0; index < count; ++index) {
    chosen[index] = fit[(turn + (index * fit.size() / count)) % fit.size()];
  }
  return chosen;
}

std::function<bool(const Call&)> rich_among(const std::vector<const Call*>& calls) {
  const auto richness = [](const Call& call) {
    int64_t most = 0;
    for (const c10::IValue& value : call.arguments) {
      for_each_tensor(value, [&](const at::Tensor& tensor) {
        const int64_t wide = std::ranges::count_if(tensor.sizes(), [](int64_t size) { return size > 1; });
        most = std::max(most, tensor.numel() == 0 ? 0 : std::min<int64_t>(wide, 2));
      });
    }
    return most;
  };
  int64_t best = 0;
  for (const Call* call : calls) {
    best = std::max(best, richness(*call));
  }
  return [=](const Call& call) { return richness(call) == best; };
}

std::optional<Trial> with_arrangement(const Call& call, std::optional<size_t> slot, Arrangement arrangement) {
  Trial trial{.call = call};
  bool differs = false;
  const std::vector<Slot> slots = call.slots();
  for (size_t index = 0; index < slots.size(); ++index) {
    if (slot.value_or(index) != index ||
        (arrangement == Arrangement::broadcast && call.is_written(slots[index].argument))) {
      continue;
    }
    if (const std::optional<at::Tensor> tensor = arranged(call.tensor(slots[index]), arrangement)) {
      trial.call.replace(slots[index], *tensor);
      differs = true;
    }
  }
  return differs ? std::optional(trial) : std::nullopt;
}

void generate_layouts(VariantContext& context) {
  generate_arrangement(context, Arrangement::transposed, 7);
  generate_arrangement(context, Arrangement::gapped, 3);
  generate_arrangement(context, Arrangement::padded, 0);
  generate_arrangement(context, Arrangement::offset, 1);
  generate_arrangement(context, Arrangement::permuted, 0);
  generate_arrangement(context, Arrangement::channels_last, 2);
  if (context.policy.takes_other_values() && context.policy.allows("broadcast") &&
      !context.calls.front()->returns) {
    generate_arrangement(context, Arrangement::broadcast, 0);
  }
}

void generate_lazy_bits(VariantContext& context) {
  if (context.probe.has("copy.lazy_source/bit=negative,dtype=float32,direction=within")) {
    generate_arrangement(context, Arrangement::negated, 0);
  }
  if (at::isComplexType(context.dtype) &&
      context.probe.has("copy.lazy_source/bit=conjugate,dtype=complex64,direction=within")) {
    generate_arrangement(context, Arrangement::conjugated, 0);
  }
}

void generate_gradients(VariantContext& context) {
  using Upstream = Trial::Upstream;
  if (!context.probe.has("autograd") || !is_inexact(context.dtype) ||
      (!context.calls.empty() && is_for_inference(context.calls.front()->op))) {
    return;
  }
  const auto offer = [&](const Call& call, Upstream upstream, const std::string& difference) {
    // Some operators have no derivative for their later inputs.
    return context.offer({difference, call, with_gradients(upstream, false, context.policy)}) ||
           (call.slots().size() > 1 &&
            context.offer({difference, call, with_gradients(upstream, true, context.policy)}));
  };
  const auto is_rich = rich_among(context.calls);
  std::vector<const Call*> differentiable;
  int refused = 0;
  for (const Call* call : context.choose(3, 32, is_rich)) {
    if (offer(*call, Upstream::plain, "gradients are taken")) {
      differentiable.push_back(call);
    } else if (differentiable.empty() && ++refused == 3 && context.effort != Effort::deep) {
      return;
    }
  }
  if (context.effort == Effort::light || differentiable.empty()) {
    return;
  }
  for (const Call* call : context.choose(0, 2, [&](const Call& other) { return !is_rich(other); })) {
    offer(*call, Upstream::plain, "gradients are taken");
  }
  const Call& largest = *differentiable.back();
  offer(largest, Upstream::transposed, "the upstream gradient is transposed");
  offer(largest, Upstream::broadcast, "the upstream gradient is broadcast");
  const Dress gradients = with_gradients(Upstream::plain, false, context.policy);
  for (const Arrangement arrangement : {Arrangement::transposed, Arrangement::channels_last}) {
    context.offer({std::string("gradients are taken of inputs that are ") + describe(arrangement), largest,
                   [=](const Call& call) {
                     const std::optional<Trial> trial = with_arrangement(call, std::nullopt, arrangement);
                     return trial ? gradients(trial->call) : std::nullopt;
                   }});
  }
}

void generate_other_device(VariantContext& context) {
  if (!context.probe.has("multi_device")) {
    return;
  }
  for (const Call* call : context.choose(1, 2, rich_among(context.calls))) {
    context.offer({"the tensors are not on the current device", *call,
                   [](const Call& given) { return Trial{.call = given, .on_other_device = true}; }});
  }
}

}  // namespace conform
