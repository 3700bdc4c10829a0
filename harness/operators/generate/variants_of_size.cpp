// Sizes that samples tend to miss: none, one, and lengths around the widths of vectors and tiles.

#include "harness/operators/generate/reshaping.h"
#include "harness/operators/generate/variants.h"

namespace conform {
namespace {

using Effort = VariantContext::Effort;
using Lengths = std::vector<int64_t>;
using Grow = std::function<Transform(int64_t length)>;

Lengths lengths_for(Effort effort) {
  if (effort == Effort::deep) {
    return {7, 8, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 255, 256, 257, 513, 1023, 1024, 1025, 2049, 4099};
  }
  return effort == Effort::lead ? Lengths{17, 64, 131, 1024, 4099} : Lengths{35, 4099};
}

int64_t most_elements(Effort effort) { return effort == Effort::light ? 42'000 : 70'000; }

/// Goes up through the lengths while the call applies and its results stay small. Says whether any applied.
bool offer_growth(VariantContext& context, const Sample& sample, const Grow& grow, int64_t length,
                  int64_t elements) {
  bool has_grown = false;
  double power = 1;
  for (const int64_t next : lengths_for(context.effort)) {
    const double ratio = static_cast<double>(next) / static_cast<double>(length);
    const double expected = static_cast<double>(elements) * std::pow(ratio, power);
    if (next > context.policy.longest ||
        (has_grown && expected > static_cast<double>(most_elements(context.effort)))) {
      break;
    }
    Transforms transforms{grow(next)};
    // Terms of one sign make a sum grow, which shows an accumulator that is too narrow.
    if (next > 4000 && context.policy.compare == Compare::accumulated) {
      transforms.push_back({Factor::values, "positive"});
    }
    const std::optional<int64_t> found = context.offer(sample, transforms);
    if (!found && (has_grown || next > 16)) {
      break;
    }
    if (found) {
      const double growth = static_cast<double>(*found) / static_cast<double>(std::max<int64_t>(elements, 1));
      power = has_grown && growth > 1 ? std::log(growth) / std::log(ratio) : has_grown ? 0 : 1;
      length = next;
      elements = *found;
      has_grown = true;
    }
  }
  return has_grown;
}

void offer_axes(VariantContext& context, const Sample& sample) {
  const std::vector<at::Tensor> results = context.transforms.results_of(sample.call);
  const int64_t elements = !results.empty() && results[0].defined() ? results[0].numel() : 1;
  size_t axes_left = context.effort == Effort::light ? 1 : context.effort == Effort::lead ? 3 : 5;
  std::set<std::vector<Lengths>> tried;
  for (const Axis& axis : axes_of(sample.call)) {
    const Grow grow = [&](int64_t length) -> Transform {
      return {.factor = Factor::length,
              .numbers = {length, most_elements(context.effort)},
              .axis = axis,
              .seed = context.next_seed()};
    };
    const auto empty = axes_left > 0 ? transformed(sample.call, grow(0), context.transforms) : std::nullopt;
    std::vector<Lengths> shapes;
    for (const Slot& slot : empty ? empty->call.slots() : std::vector<Slot>()) {
      shapes.push_back(empty->call.tensor(slot).sizes().vec());
    }
    if (empty && tried.insert(shapes).second && offer_growth(context, sample, grow, axis.size, elements)) {
      if (context.policy.allows("empty")) {
        context.offer(sample, {grow(0)});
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
  const auto is_rich = context.is_rich();
  const Call& first = (*std::ranges::find_if(context.samples, is_rich, &Sample::call))->call;
  const auto is_small = [&](const Call& call) {
    return is_rich(call) && call.elements() <= 2 * first.elements();
  };
  const auto sized = [&](Lengths sizes) -> Transform {
    return {.factor = Factor::sizes, .numbers = std::move(sizes), .seed = context.next_seed()};
  };
  for (const Sample* sample :
       context.choose(1, context.policy.random.empty() ? 2 : 3, is_small, /*deep=*/4)) {
    context.offer(*sample, {sized({})});
    const Grow flat = [&](int64_t length) { return sized({length}); };
    if (!context.policy.pointwise || !offer_growth(context, *sample, flat, 1, 1)) {
      offer_axes(context, *sample);
      continue;
    }
    context.offer(*sample, {flat(0)});
    // A vectorised kernel has a head for what is not aligned, and a tail.
    context.offer(*sample, {flat(259), layout_transform(LayoutKind::unaligned)});
    if (context.effort != Effort::light) {
      context.offer(*sample, {sized({33, 67}), layout_transform(LayoutKind::swapped, {0})});
    }
  }
}

}  // namespace conform
