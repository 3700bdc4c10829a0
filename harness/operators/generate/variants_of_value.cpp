// Values that random samples never have, inputs of mixed kinds, and options turned the other way.

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include "harness/numerics/dtypes.h"
#include "harness/operators/generate/variants.h"

namespace conform {
namespace {

using at::Tensor;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// The slots that hold data of the case's dtype, as against indices and masks.
std::vector<Slot> data_slots(const Call& call, at::ScalarType dtype) {
  std::vector<Slot> slots = call.slots();
  std::erase_if(slots, [&](const Slot& slot) {
    const std::string& name = call.parameter(slot.argument).name();
    const Tensor tensor = call.tensor(slot);
    return tensor.scalar_type() != dtype || tensor.numel() == 0 || name.starts_with("ind") ||
           name == "repeats" || name == "sorter" || (name == "target" && !tensor.is_floating_point());
  });
  return slots;
}

Tensor picks(VariantContext& context, const Tensor& choices, at::IntArrayRef sizes) {
  return choices.take(at::empty(sizes, at::kLong).random_(0, choices.numel(), context.probe.generator()))
      .to(context.dtype);
}

void generate_changed(VariantContext& context, const Call& call, const std::string& difference,
                      const std::function<Tensor(const Tensor&)>& change) {
  Call changed = call;
  const std::vector<Slot> slots = data_slots(call, context.dtype);
  for (const Slot& slot : slots) {
    changed.replace(slot, change(call.tensor(slot)));
  }
  if (!slots.empty()) {
    context.offer({difference, changed});
  }
}

/// The first two inputs of a pointwise operator meet every pair of the values.
bool generate_pairs(VariantContext& context, const Call& call, const std::string& difference,
                    const Tensor& values) {
  const std::vector<Slot> data = data_slots(call, context.dtype);
  const int64_t count = values.numel();
  Call changed = call;
  for (const Slot& slot : call.slots()) {
    if (const Tensor tensor = call.tensor(slot); tensor.dim() > 0 && tensor.numel() > 0) {
      changed.replace(slot, resampled(tensor, {count * count}, context.probe.generator()));
    }
  }
  for (size_t index = 0; index < std::min<size_t>(data.size(), 2); ++index) {
    changed.replace(
        data[index],
        (index == 0 ? values.repeat({count}) : values.repeat_interleave(count)).to(context.dtype));
  }
  return !data.empty() && context.offer({difference, changed});
}

void generate_floats(VariantContext& context, const Call& call) {
  const bool any = context.policy.values == "any";
  if (context.policy.pointwise) {
    const Tensor edges =
        at::tensor({0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 3.0, 1e-3, 20.0, -20.0, 100.0, -100.0});
    if (generate_pairs(context, call, "the inputs hold zeros, halves and large numbers", edges)) {
      if (any) {
        generate_pairs(context, call, "the inputs hold NaN or infinities",
                       at::tensor({kNan, kInfinity, -kInfinity, 0.0, 1.0, -2.0, 0.5}));
      }
      return;
    }
  }
  if (!any) {
    return;
  }
  for (const double special : {kNan, kInfinity, -kInfinity, -0.0}) {
    generate_changed(context, call, c10::str("an input holds ", special), [&](const Tensor& tensor) {
      Tensor values = tensor.clone(at::MemoryFormat::Contiguous);
      values.view(-1).slice(0, values.numel() / 5, values.numel(), 7).fill_(special);
      return values;
    });
  }
  generate_changed(context, call, "the inputs are large",
                   [](const Tensor& tensor) { return tensor.mul(32); });
  generate_changed(context, call, "the inputs are all negative",
                   [](const Tensor& tensor) { return tensor.abs().neg().sub(1); });
}

void generate_large_integers(VariantContext& context, const Call& call) {
  const int64_t large = (int64_t{1} << (context.dtype == at::kLong ? 53 : 24)) + 1;
  const std::optional<Observation> cpu = context.checker.on_cpu({.call = call});
  const auto is_whole = [](const Observation::Returned& result) {
    return !result.value.defined() || !result.value.is_floating_point();
  };
  if (!cpu || !std::ranges::all_of(cpu->results, is_whole)) {
    return;
  }
  const std::string difference = "an integer is too large for a float";
  const Tensor values = at::tensor({large, large - 1, -large, large + 2, int64_t{3}, int64_t{-1}});
  if (!context.policy.pointwise || !generate_pairs(context, call, difference, values)) {
    generate_changed(context, call, difference,
                     [&](const Tensor& tensor) { return picks(context, values, tensor.sizes()); });
  }
  for (const char* name : {"value", "fill_value", "other"}) {
    if (const std::optional<int> index = call.op.schema().argumentIndexWithName(name);
        index && call.arguments[*index].isInt()) {
      Call changed = call;
      changed.arguments[*index] = large;
      context.offer({difference, changed});
    }
  }
}

void generate_scalars(VariantContext& context, const Call& call, const Slot& slot) {
  const at::Scalar number = at::isFloatingType(context.dtype) ? at::Scalar(2.5)
                            : context.dtype == at::kBool      ? at::Scalar(true)
                                                              : at::Scalar(3);
  const auto offer = [&](const std::string& what, const Tensor& tensor, bool on_host) {
    Call changed = call;
    changed.replace(slot, tensor);
    changed.on_host[slot.argument] = on_host;
    context.offer({call.label(slot) + " is " + what, changed});
  };
  // Python gives a number to the Scalar overload of any other operator.
  const std::string& name = call.op.schema().name();
  const bool takes_numbers =
      std::ranges::any_of(std::array{"add", "sub", "mul", "div", "true_divide", "floor_divide"},
                          [&](const char* stem) { return name.starts_with(std::string("aten::") + stem); });
  if (takes_numbers) {
    offer("a Python number", python_number(number), false);
  }
  offer("a CPU tensor with no dimensions", at::empty({}, context.dtype).fill_(number), true);
  offer("an int64 tensor with no dimensions", at::empty({}, at::kLong).fill_(3), false);
  if (takes_numbers && !at::isFloatingType(context.dtype)) {
    offer("a Python float", python_number(2.5), false);
  }
}

}  // namespace

void generate_values(VariantContext& context) {
  if (!context.policy.takes_other_values() || !context.policy.random.empty() || context.policy.is_view) {
    return;
  }
  for (const Call* call : context.choose(1, context.policy.pointwise ? 2 : 3, rich_among(context.calls))) {
    if (at::isFloatingType(context.dtype)) {
      generate_floats(context, *call);
    } else if (context.policy.values == "any" && (context.dtype == at::kLong || context.dtype == at::kInt)) {
      generate_large_integers(context, *call);
    }
    if (context.dtype != at::kBool && (context.policy.values == "any" || context.policy.values == "finite")) {
      generate_changed(context, *call, "the inputs have ties", [&](const Tensor& tensor) {
        return picks(context, at::tensor({1, 2, 3}), tensor.sizes());
      });
    }
  }
}

void generate_flags(VariantContext& context) {
  if (!context.policy.takes_other_values() || !context.policy.random.empty()) {
    return;
  }
  // Only those that leave any call valid and its result defined.
  for (const char* name : {"align_corners", "ceil_mode", "count_include_pad", "descending", "include_self",
                           "keepdim", "largest", "unbiased"}) {
    const auto has_it = [&](const Call& call) { return call.named(name).isBool(); };
    for (const Call* call : context.choose(1, 16, has_it)) {
      Call changed = *call;
      const bool value = !call->named(name).toBool();
      changed.arguments[call->op.schema().argumentIndexWithName(name).value()] = value;
      context.offer({c10::str("'", name, "' is ", value ? "true" : "false"), changed});
    }
  }
}

void generate_mixing(VariantContext& context) {
  const bool promotes = context.policy.pointwise || context.calls.front()->op.schema().name() == "aten::cat";
  const auto is_rich = rich_among(context.calls);
  const auto suits = [&](const Call& call) {
    return is_rich(call) && data_slots(call, context.dtype).size() >= 2;
  };
  for (const Call* call : promotes&& context.policy.takes_other_values() ? context.choose(1, 1, suits)
                                                                         : std::vector<const Call*>()) {
    const Slot slot = data_slots(*call, context.dtype)[1];
    for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kLong, at::kBool}) {
      const bool is_wanted =
          context.effort != VariantContext::Effort::light || dtype == at::kFloat || dtype == at::kLong;
      if (is_wanted && dtype != context.dtype && !at::isComplexType(context.dtype)) {
        Call changed = *call;
        const Tensor tensor = call->tensor(slot);
        changed.replace(slot, (tensor.is_floating_point() ? tensor.nan_to_num(0, 1, -1) : tensor).to(dtype));
        context.offer({call->label(slot) + " is " + dtype_name(dtype), changed});
      }
    }
    if (context.policy.scalars && !slot.item) {
      generate_scalars(context, *call, slot);
    }
  }
}

}  // namespace conform
