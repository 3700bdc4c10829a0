// Special values, inputs of mixed kinds, and options turned the other way.

#include <algorithm>
#include <array>

#include "harness/numerics/dtypes.h"
#include "harness/operators/generate/variants.h"

namespace conform {
namespace {

bool offer_values(VariantContext& context, const Sample& sample, const char* level) {
  return context
      .offer(sample, {Transform{.factor = Factor::values, .level = level, .seed = context.next_seed()}})
      .has_value();
}

void offer_floats(VariantContext& context, const Sample& sample) {
  const bool has_pairs = context.policy.pointwise && offer_values(context, sample, "edge_pairs");
  if (context.policy.values != "any") {
    return;
  }
  for (const char* level : has_pairs ? std::vector{"non_finite_pairs"}
                                     : std::vector{"nan", "inf", "-inf", "-0", "large", "negative"}) {
    offer_values(context, sample, level);
  }
}

void offer_large_integers(VariantContext& context, const Sample& sample) {
  const auto is_fraction = [](const at::Tensor& result) {
    return result.defined() && result.is_floating_point();
  };
  if (std::ranges::any_of(context.transforms.results_of(sample.call), is_fraction)) {
    return;
  }
  if (!context.policy.pointwise || !offer_values(context, sample, "large_integer_pairs")) {
    offer_values(context, sample, "large_integers");
  }
  for (const char* name : {"value", "fill_value", "other"}) {
    if (sample.call.named(name).isInt()) {
      context.offer(sample, {option_transform(name, large_integer(context.dtype))});
    }
  }
}

void offer_scalars(VariantContext& context, const Sample& sample, size_t slot) {
  const auto offer = [&](const char* level) {
    context.offer(sample, {Transform{Factor::scalar, level, {slot}}});
  };
  // Python gives a number to the Scalar overload of any other operator.
  const std::string& name = context.op().schema().name();
  const bool takes_numbers =
      std::ranges::any_of(std::array{"add", "sub", "mul", "div", "true_divide", "floor_divide"},
                          [&](const char* stem) { return name.starts_with(std::string("aten::") + stem); });
  if (takes_numbers) {
    offer("number");
  }
  offer("cpu");
  offer("integer");
  if (takes_numbers && !at::isFloatingType(context.dtype)) {
    offer("float");
  }
}

}  // namespace

void generate_values(VariantContext& context) {
  const Policy& policy = context.policy;
  if (!policy.takes_other_values() || !policy.random.empty() || policy.is_view) {
    return;
  }
  for (const Sample* sample : context.choose(1, policy.pointwise ? 2 : 3, context.is_rich())) {
    if (at::isFloatingType(context.dtype)) {
      offer_floats(context, *sample);
    } else if (policy.values == "any" && (context.dtype == at::kLong || context.dtype == at::kInt)) {
      offer_large_integers(context, *sample);
    }
    if (context.dtype != at::kBool && (policy.values == "any" || policy.values == "finite")) {
      offer_values(context, *sample, "ties");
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
    for (const Sample* sample :
         context.choose(1, 16, [&](const Call& call) { return call.named(name).isBool(); })) {
      context.offer(*sample, {option_transform(name, !sample->call.named(name).toBool())});
    }
  }
}

void generate_mixing(VariantContext& context) {
  const bool promotes = context.policy.pointwise || context.op().schema().name() == "aten::cat";
  if (!promotes || !context.policy.takes_other_values()) {
    return;
  }
  const auto is_rich = context.is_rich();
  const auto suits = [&](const Call& call) {
    return is_rich(call) && data_slots(call, context.dtype).size() >= 2;
  };
  for (const Sample* sample : context.choose(1, 1, suits)) {
    const size_t slot = data_slots(sample->call, context.dtype)[1];
    for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kLong, at::kBool}) {
      const bool is_wanted =
          context.effort != VariantContext::Effort::light || dtype == at::kFloat || dtype == at::kLong;
      if (is_wanted && dtype != context.dtype && !at::isComplexType(context.dtype)) {
        context.offer(*sample, {Transform{Factor::dtype, dtype_name(dtype), {slot}}});
      }
    }
    if (context.policy.scalars && !sample->call.slots()[slot].item) {
      offer_scalars(context, *sample, slot);
    }
  }
}

}  // namespace conform
