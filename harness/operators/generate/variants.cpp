// The variants that leave a call's values alone: layouts, forms, gradients and the device.

#include "harness/operators/generate/variants.h"

#include <algorithm>

#include "harness/device/device.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/generate/forms.h"

namespace conform {
namespace {

using Effort = VariantContext::Effort;

constexpr size_t kMostSlotsAlone = 4;

int64_t richness(const Call& call) {
  int64_t most = 0;
  for (const c10::IValue& value : call.arguments) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      const int64_t wide = std::ranges::count_if(tensor.sizes(), [](int64_t size) { return size > 1; });
      most = std::max(most, tensor.numel() == 0 ? 0 : std::min<int64_t>(wide, 2));
    });
  }
  return most;
}

/// On each input alone, and then on all.
void offer_on_inputs(VariantContext& context, const Transform& transform, size_t further_samples,
                     int64_t least_rank = 0) {
  const auto is_rich = context.is_rich();
  const auto suits = [&](const Call& call) {
    return is_rich(call) && std::ranges::any_of(call.slots(), [&](const Slot& slot) {
             return call.tensor(slot).dim() >= least_rank;
           });
  };
  bool each_alone = context.effort != Effort::light;
  for (const Sample* sample : context.choose(1, 1 + further_samples, suits)) {
    const size_t count = sample->call.slots().size();
    for (size_t slot = 0; each_alone && count > 1 && slot < std::min(count, kMostSlotsAlone); ++slot) {
      Transform alone = transform;
      alone.slots = {slot};
      context.offer(*sample, {alone});
    }
    context.offer(*sample, {transform});
    each_alone = context.effort == Effort::deep;
  }
}

void generate_layouts(VariantContext& context) {
  offer_on_inputs(context, layout_transform(LayoutKind::swapped), 7);
  // Before the next two, which have an offset too.
  offer_on_inputs(context, layout_transform(LayoutKind::unaligned), 1);
  offer_on_inputs(context, layout_transform(LayoutKind::stepped), 3);
  offer_on_inputs(context, layout_transform(LayoutKind::column_slice), 0);
  offer_on_inputs(context, layout_transform(LayoutKind::transposed), 0, /*least_rank=*/3);
  offer_on_inputs(context, layout_transform(LayoutKind::channels_last), 2, /*least_rank=*/4);
  if (context.policy.takes_other_values() && context.policy.allows("broadcast") &&
      !context.samples.front()->call.returns) {
    offer_on_inputs(context, layout_transform(LayoutKind::broadcast), 0);
  }
}

void generate_lazy_bits(VariantContext& context) {
  if (context.target.reads_negated) {
    offer_on_inputs(context, {Factor::lazy_bit, "negated"}, 0);
  }
  if (at::isComplexType(context.dtype) && context.target.reads_conjugated) {
    offer_on_inputs(context, {Factor::lazy_bit, "conjugated"}, 0);
  }
}

void generate_other_device(VariantContext& context) {
  for (const Sample* sample :
       context.target.other_device ? context.choose(1, 2, context.is_rich()) : std::vector<const Sample*>()) {
    context.offer(*sample, {Transform{Factor::device}});
  }
}

void offer_in_place(VariantContext& context, const Sample& sample, const c10::OperatorHandle& form) {
  const Transform in_place{Factor::overload, name_of_operator(form.operator_name())};
  if (context.offer(sample, {in_place})) {
    for (const LayoutKind kind : {LayoutKind::unaligned, LayoutKind::stepped, LayoutKind::swapped}) {
      context.offer(sample, {in_place, layout_transform(kind, {0})});
    }
  }
}

void offer_out(VariantContext& context, const Sample& sample) {
  const auto offer = [&](const std::string& level) {
    return context.offer(sample, {Transform{Factor::out, level}});
  };
  if (!offer("fitting")) {
    return;
  }
  offer("empty");
  offer(name_of(LayoutKind::unaligned));
  offer(name_of(LayoutKind::stepped));
  if (context.effort == Effort::light) {
    return;
  }
  offer(name_of(LayoutKind::swapped));
  offer("wrong_size");
  const std::string& name = context.op().schema().name();
  if (context.op().hasTag(at::Tag::pointwise) || name == "aten::addmm" || name == "aten::baddbmm") {
    offer("input");
  }
}

void generate_forms(VariantContext& context) {
  const bool has_forms = context.has_forms();
  const std::optional<c10::OperatorHandle> in_place =
      has_forms && !context.has_twin ? in_place_form(context.op()) : std::nullopt;
  const bool has_out = has_forms && out_form(context.op());
  for (const Sample* sample : context.choose(1, 2, context.is_rich())) {
    if (context.policy.is_view) {
      context.offer(*sample, {Transform{Factor::overwrite}});
    }
    if (in_place) {
      offer_in_place(context, *sample, *in_place);
    }
    if (has_out) {
      offer_out(context, *sample);
    }
  }
}

/// A vendor's operator need not be differentiable, even when its twin is.
bool is_for_inference(const c10::OperatorHandle& op) {
  using Key = c10::DispatchKey;
  return op.operator_name().getNamespace() != "aten" && !op.hasKernelForDispatchKey(Key::Autograd) &&
         !op.hasKernelForDispatchKey(device_under_test().autograd_key) &&
         !op.hasKernelForDispatchKey(Key::CompositeImplicitAutograd);
}

bool offer_gradients(VariantContext& context, const Sample& sample, LayoutKind upstream) {
  Transform transform = gradients_of(sample.call, upstream);
  const bool applies = context.offer(sample, {transform}).has_value();
  if (applies || transform.slots.size() < 2) {
    return applies;
  }
  // Some operators have no derivative for their later inputs.
  transform.slots.resize(1);
  return context.offer(sample, {transform}).has_value();
}

void generate_gradients(VariantContext& context) {
  if (!context.takes_gradients()) {
    return;
  }
  const auto is_rich = context.is_rich();
  const Sample* largest = nullptr;
  int refused = 0;
  for (const Sample* sample : context.choose(3, 32, is_rich)) {
    if (offer_gradients(context, *sample, LayoutKind::contiguous)) {
      largest = sample;
    } else if (largest == nullptr && ++refused == 3 && context.effort != Effort::deep) {
      return;
    }
  }
  if (context.effort == Effort::light || largest == nullptr) {
    return;
  }
  for (const Sample* sample : context.choose(0, 2, std::not_fn(is_rich))) {
    offer_gradients(context, *sample, LayoutKind::contiguous);
  }
  offer_gradients(context, *largest, LayoutKind::swapped);
  offer_gradients(context, *largest, LayoutKind::broadcast);
  for (const LayoutKind kind : {LayoutKind::swapped, LayoutKind::channels_last}) {
    context.offer(*largest, {layout_transform(kind), gradients_of(largest->call, LayoutKind::contiguous)});
  }
}

}  // namespace

Transform gradients_of(const Call& call, LayoutKind upstream) {
  Transform transform{Factor::gradients, name_of(upstream)};
  const std::vector<Slot> slots = call.slots();
  for (size_t index = 0; index < slots.size(); ++index) {
    const size_t argument = slots[index].argument;
    if (is_inexact(call.tensor(slots[index]).scalar_type()) && !call.is_written(argument) &&
        !call.parameter(argument).name().starts_with("running_")) {
      transform.slots.push_back(index);
    }
  }
  return transform;
}

bool VariantContext::takes_gradients() const {
  return target.has_autograd && is_inexact(dtype) && policy.allows("gradients") && !is_for_inference(op());
}

bool VariantContext::has_forms() const {
  // The forms of a vendor's operator need not do what PyTorch's do.
  return policy.allows("forms") && !policy.is_view && !op().schema().is_mutable() &&
         (!has_twin || op().operator_name().getNamespace() == "aten");
}

bool VariantContext::states_results() const {
  return std::ranges::any_of(samples, [](const Sample* sample) { return sample->call.returns.has_value(); });
}

std::vector<const Sample*> VariantContext::choose(size_t light, size_t lead,
                                                  const std::function<bool(const Call&)>& suits,
                                                  size_t deep) {
  std::vector<const Sample*> fit;
  std::ranges::copy_if(samples, std::back_inserter(fit),
                       [&](const Sample* sample) { return suits(sample->call); });
  const size_t count = effort == Effort::light ? light : effort == Effort::lead ? lead : deep;
  if (fit.size() <= count) {
    return fit;
  }
  std::vector<const Sample*> chosen(count);
  turn += 3;
  for (size_t index = 0; index < count; ++index) {
    chosen[index] = fit[(turn + (index * fit.size() / count)) % fit.size()];
  }
  return chosen;
}

std::function<bool(const Call&)> VariantContext::is_rich() const {
  int64_t best = 0;
  for (const Sample* sample : samples) {
    best = std::max(best, richness(sample->call));
  }
  return [=](const Call& call) { return richness(call) == best; };
}

void generate_variants(VariantContext& context) {
  struct Kind {
    const char* name;
    void (*generate)(VariantContext&);
    bool keeps_results;
  };
  const bool states_results = context.states_results();
  for (const Kind& kind : {Kind{"layouts", generate_layouts, true}, Kind{"lazy", generate_lazy_bits, true},
                           Kind{"device", generate_other_device, true}, Kind{"forms", generate_forms, false},
                           Kind{"values", generate_values, false}, Kind{"mixing", generate_mixing, false},
                           Kind{"flags", generate_flags, false}, Kind{"sizes", generate_sizes, false},
                           Kind{"gradients", generate_gradients, false}}) {
    if (context.policy.allows(kind.name) && (kind.keeps_results || !states_results)) {
      kind.generate(context);
    }
  }
}

}  // namespace conform
