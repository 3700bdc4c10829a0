// Sizes that samples tend to miss: none, one, and lengths around the widths of vectors and tiles.

#include "harness/operators/generate/variants.h"

namespace conform {
namespace {

using Effort = VariantContext::Effort;
using Lengths = std::vector<int64_t>;
using Grow = std::function<std::optional<Call>(int64_t length)>;

Lengths lengths_for(Effort effort) {
  if (effort == Effort::deep) {
    return {7, 8, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 255, 256, 257, 513, 1023, 1024, 1025, 2049, 4099};
  }
  return effort == Effort::lead ? Lengths{17, 64, 131, 1024, 4099} : Lengths{35, 4099};
}

int64_t most_elements(Effort effort) { return effort == Effort::light ? 42'000 : 70'000; }

/// Every tensor that has dimensions gets these sizes.
std::optional<Call> all_of_sizes(VariantContext& context, const Call& call, const Lengths& sizes) {
  Call result = call;
  bool differs = false;
  for (const Slot& slot : call.slots()) {
    if (const at::Tensor tensor = call.tensor(slot); tensor.dim() > 0 && tensor.numel() > 0) {
      result.replace(slot, resampled(tensor, sizes, context.probe.generator()));
      differs = true;
    }
  }
  return differs ? std::optional(result) : std::nullopt;
}

/// Terms of one sign make a sum grow, which shows an accumulator that is too narrow.
Call of_one_sign(const Call& call) {
  Call result = call;
  for (const Slot& slot : call.slots()) {
    if (const at::Tensor tensor = call.tensor(slot); tensor.is_floating_point()) {
      result.replace(slot, tensor.abs());
    }
  }
  return result;
}

/// Goes up through the lengths while the call applies and its results stay small. Returns the longest call.
std::optional<Call> generate_growth(VariantContext& context, const Grow& grow, int64_t length,
                                    int64_t elements) {
  std::optional<Call> longest;
  double power = 1;
  for (const int64_t next : lengths_for(context.effort)) {
    const double ratio = static_cast<double>(next) / static_cast<double>(length);
    const double expected = static_cast<double>(elements) * std::pow(ratio, power);
    if (next > context.policy.longest ||
        (longest && expected > static_cast<double>(most_elements(context.effort)))) {
      break;
    }
    std::optional<Call> call = grow(next);
    if (call && next > 4000 && context.policy.compare == Compare::accumulated) {
      call = of_one_sign(*call);
    }
    const std::optional<int64_t> found =
        call ? context.offer({"a dimension is longer", *call}) : std::nullopt;
    if (!found && (longest || next > 16)) {
      break;
    }
    if (found) {
      const double growth = static_cast<double>(*found) / static_cast<double>(std::max<int64_t>(elements, 1));
      power = longest && growth > 1 ? std::log(growth) / std::log(ratio) : longest ? 0 : 1;
      length = next;
      elements = *found;
      longest = call;
    }
  }
  return longest;
}

void generate_axes(VariantContext& context, const Call& call) {
  const auto remake = [&](const at::Tensor& tensor, at::IntArrayRef sizes) {
    return resampled(tensor, sizes, context.probe.generator());
  };
  const std::optional<Observation> cpu = context.checker.on_cpu({.call = call});
  const int64_t elements =
      cpu && !cpu->results.empty() && cpu->results[0].value.defined() ? cpu->results[0].value.numel() : 1;
  size_t axes_left = context.effort == Effort::light ? 1 : context.effort == Effort::lead ? 3 : 5;
  std::set<std::vector<Lengths>> tried;
  for (const Axis& axis : axes_of(call)) {
    const Grow grow = [&](int64_t length) {
      return with_length(call, axis, length, most_elements(context.effort), remake);
    };
    const std::optional<Call> empty = axes_left > 0 ? grow(0) : std::nullopt;
    std::vector<Lengths> shapes;
    for (const Slot& slot : empty ? empty->slots() : std::vector<Slot>()) {
      shapes.push_back(empty->tensor(slot).sizes().vec());
    }
    if (empty && tried.insert(shapes).second && generate_growth(context, grow, axis.size, elements)) {
      if (context.policy.allows("empty")) {
        context.offer({"a dimension is empty", *empty});
      }
      --axes_left;
    }
  }
}

}  // namespace

void generate_sizes(VariantContext& context) {
  if (!context.policy.takes_other_values()) {
    return;
  }
  // The first rich calls are the smallest, and leave the most room to grow.
  const auto is_rich = rich_among(context.calls);
  const auto first = std::ranges::find_if(context.calls, [&](const Call* call) { return is_rich(*call); });
  const auto is_small = [&](const Call& call) {
    return is_rich(call) && call.elements() <= 2 * (*first)->elements();
  };
  const bool is_random = !context.policy.random.empty();
  for (const Call* call : context.choose(1, is_random ? 3 : 2, is_small, /*deep=*/4)) {
    if (const std::optional<Call> scalars = all_of_sizes(context, *call, {})) {
      context.offer({"the inputs have no dimensions", *scalars});
    }
    const Grow flat = [&](int64_t length) { return all_of_sizes(context, *call, {length}); };
    const std::optional<Call> longest =
        context.policy.pointwise ? generate_growth(context, flat, 1, 1) : std::nullopt;
    if (!longest) {
      generate_axes(context, *call);
      continue;
    }
    context.offer({"the inputs are empty", flat(0).value()});
    // A vectorised kernel has a head for what is not aligned, and a tail.
    context.offer({"long inputs are at an offset", flat(259).value(), [](const Call& given) {
                     return with_arrangement(given, std::nullopt, Arrangement::offset);
                   }});
    if (context.effort != Effort::light) {
      context.offer({"large inputs are transposed", all_of_sizes(context, *call, {33, 67}).value(),
                     [](const Call& given) { return with_arrangement(given, 0, Arrangement::transposed); }});
    }
  }
}

}  // namespace conform
