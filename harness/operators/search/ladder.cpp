// Lengths around the powers of two at which kernels change their ways, along each axis in turn.

#include "harness/numerics/dtypes.h"
#include "harness/operators/search/axes.h"

namespace conform {
namespace {

using Lengths = std::vector<int64_t>;
/// Past 2^16, by more than any block.
constexpr int64_t kLongLength = 70'001;

std::optional<Transform> gradients_for(const Search& search, const Base& base) {
  for (const Use& use : uses_of(search, base.sample->call)) {
    if (use.transform.factor == Factor::gradients && base.uses.contains(use.name)) {
      return use.transform;
    }
  }
  return std::nullopt;
}

/// Terms of one sign make a sum grow, and whole ones leave it no rounding to hide a lost term in.
Transforms with_telling_values(const Search& search, const Transform& stretched) {
  const Policy& policy = search.context.policy;
  // Samples of these may have only small whole numbers, which any format holds.
  if (policy.is_exact() && stretched.numbers.front() < 4096 && at::isFloatingType(search.context.dtype) &&
      (policy.values == "any" || policy.values == "finite") && policy.allows("values") &&
      search.may_change_data()) {
    return {stretched, search.values("magnitudes")};
  }
  if (policy.compare != Compare::accumulated || !at::isFloatingType(search.context.dtype) ||
      !policy.allows("values") || !search.may_change_data()) {
    return {stretched};
  }
  return {stretched,
          search.values(policy.sums && search.context.dtype == at::kFloat ? "zeros_and_ones" : "positive")};
}

/// A long call that the CPU need not make. Says whether the operator's results repeat as its inputs do.
bool offer_tiled(const Search& search, const Base& base, const Stretch& axis, int64_t length,
                 const std::optional<Transform>& gradients = std::nullopt) {
  Transforms program{axis.to(axis.period(), search.context.next_seed())};
  if (gradients) {
    program.push_back(*gradients);
  }
  return !search.draws_numbers() && !search.context.policy.is_view &&
         search.offer(base, joined(std::move(program), {axis.tile(length)}));
}

/// The narrowest data that the device supports and the operator takes, since each tensor needs gigabytes.
Transforms narrowing(const Search& search, const Base& base) {
  for (const at::ScalarType dtype : {at::kChar, at::kHalf, at::kBFloat16}) {
    const Transforms retyped{{Factor::retype, dtype_name(dtype)}};
    if (search.context.target.dtypes.contains(dtype) &&
        (dtype != at::kChar || search.context.policy.is_exact()) && search.offer(base, retyped)) {
      return retyped;
    }
  }
  return {};
}

std::vector<Growth> narrow_axes(const Search& search, const Base& base) {
  std::vector<Growth> axes;
  const size_t most = search.context.policy.pointwise ? 2 : 3;
  for (const Stretch& axis : at::ArrayRef(base.axes).slice(0, std::min(base.axes.size(), most))) {
    axes.emplace_back(search, base, with_short_axes(search, base, axis, 1));
  }
  return axes;
}

/// One for each setting of the options that may lead to another kernel.
std::vector<const Sample*> samples_by_mode(VariantContext& context, size_t most_if_light) {
  std::set<std::string> modes;
  const auto is_rich = context.is_rich();
  const auto is_new_mode = [&](const Call& call) {
    std::string mode;
    for (const c10::IValue& value : call.arguments) {
      mode += value.isString() || value.isBool() || value.isNone() ? c10::str(value)
              : value.isList()                                     ? std::to_string(value.toListRef().size())
                                                                   : "";
    }
    return is_rich(call) && modes.insert(mode).second;
  };
  return context.choose(most_if_light, 12, is_new_mode, 24);
}

}  // namespace

void offer_ladder(Search& search, const Base& base) {
  using Effort = VariantContext::Effort;
  VariantContext& context = search.context;
  const std::optional<Transform> gradients = gradients_for(search, base);
  const Lengths lengths = context.effort == Effort::light ? Lengths{kLongLength}
                          : context.effort == Effort::lead
                              ? Lengths{256, 1025, 65'536, kLongLength}
                              : Lengths{256, 1023, 1025, 32'767, 32'768, 65'535, 65'536, kLongLength};
  for (const Stretch& axis : base.axes) {
    const Growth whole(search, base, axis);
    std::optional<Growth> narrow;
    for (const int64_t length : lengths) {
      // With the other axes as they are if that is cheap, since a fault may need them to have some length.
      const bool is_cheap = whole.allows(length, context.effort == Effort::light ? 150'000 : 400'000);
      if (!is_cheap && !narrow) {
        narrow.emplace(search, base,
                       with_short_axes(search, base, axis, context.effort == Effort::light ? 1 : 2));
      }
      if (length > context.policy.longest ||
          (!is_cheap && !narrow->allows(length, context.effort == Effort::deep ? 4e7 : 2.5e6))) {
        break;
      }
      const Growth& growth = is_cheap ? whole : *narrow;
      const Stretch& chosen = growth.axis;
      const bool is_odd = length % 2 == 1;
      const bool takes_gradients = is_odd && gradients && context.effort != Effort::light &&
                                   growth.holds_for(search, base, *gradients) && length > 1025;
      // One long call keeps values of its own throughout, unless they need a structure.
      const bool may_tile = length > 1025 && (length != kLongLength || !search.may_change_data());
      const Transform stretched = chosen.to(length, context.next_seed());
      if (((may_tile && offer_tiled(search, base, chosen, length)) ||
           search.offer(base, is_odd ? with_telling_values(search, stretched) : Transforms{stretched})) &&
          takes_gradients && !(may_tile && offer_tiled(search, base, chosen, length, gradients))) {
        search.offer(base, {stretched, *gradients});
      }
    }
  }
}

void offer_long_modes(Search& search) {
  VariantContext& context = search.context;
  const std::vector<const Sample*> samples = samples_by_mode(context, 0);
  for (const Sample* sample : samples.size() > 1 ? samples : std::vector<const Sample*>()) {
    Base base{sample};
    find_axes(search, base, 1);
    if (base.axes.empty() || kLongLength > context.policy.longest) {
      continue;
    }
    const Growth growth(search, base, with_short_axes(search, base, base.axes.front(), 1));
    const Transform stretched = growth.axis.to(kLongLength, context.next_seed());
    const Transform gradients = gradients_of(sample->call, LayoutKind::contiguous);
    if (growth.allows(kLongLength, 5e5) &&
        (offer_tiled(search, base, growth.axis, kLongLength) || search.offer(base, {stretched})) &&
        context.takes_gradients() && growth.holds_for(search, base, gradients) &&
        !offer_tiled(search, base, growth.axis, kLongLength, gradients)) {
      search.offer(base, {stretched, gradients});
    }
  }
}

void offer_long_sums(Search& search) {
  // Twice as many terms as float16 can count.
  constexpr int64_t length = 4099;
  VariantContext& context = search.context;
  if (!context.policy.sums || !at::isReducedFloatingType(context.dtype) || length > context.policy.longest) {
    return;
  }
  for (const Sample* sample : samples_by_mode(context, 6)) {
    Base base{sample};
    find_axes(search, base, 3);
    for (const Growth& growth : narrow_axes(search, base)) {
      if (growth.allows(length, 1e5)) {
        search.offer(base, with_telling_values(search, growth.axis.to(length, context.next_seed())));
      }
    }
  }
}

void offer_huge_calls(Search& search, const Base& base) {
  constexpr int64_t huge = (int64_t{1} << 22) + 1;
  constexpr int64_t largest = (int64_t{1} << 24) + 3;
  const VariantContext& context = search.context;
  const std::vector<Growth> axes = narrow_axes(search, base);
  const auto offer = [&](const Growth& growth, int64_t length, double most_work,
                         const std::optional<Transform>& last) {
    if (length > context.policy.longest || !growth.allows(length, most_work)) {
      return false;
    }
    const bool is_gradient = last && last->factor == Factor::gradients;
    if ((!last || is_gradient) && offer_tiled(search, base, growth.axis, length, last)) {
      return true;
    }
    const Transform stretched = growth.axis.to(length, search.context.next_seed());
    Transforms program = is_gradient ? Transforms{stretched} : with_telling_values(search, stretched);
    if (!is_gradient) {
      search.offer(base, program);
    }
    if (last) {
      program.push_back(*last);
      search.offer(base, program);
    }
    return true;
  };
  // The first axis that allows it takes the largest length, which is a total too.
  // Kernels that do much for each element leave it to `deep`.
  bool has_largest = context.policy.compare == Compare::accumulated && !context.policy.sums &&
                     context.effort != VariantContext::Effort::deep;
  for (const Growth& growth : axes) {
    if (!has_largest && offer(growth, largest, 1.1 * largest, std::nullopt)) {
      has_largest = true;
      continue;
    }
    // Where the other axes cannot be short, as far toward it as the work allows. That is known to be
    // linear only for operators that add nothing up, and along the axes that a policy states.
    const bool is_linear = context.policy.compare != Compare::accumulated || !context.policy.axes.empty();
    const int64_t least = is_linear ? 2 * kLongLength : huge;
    int64_t length = huge;
    while (length >= least && !offer(growth, length, 4.1 * huge, std::nullopt)) {
      length = (length / 2) + 1;
    }
  }
  // Those axes make only some members of a list long.
  if (context.policy.long_lists && context.policy.pointwise && base.sample->call.slots().size() <= 9 &&
      search.may_change_data()) {
    search.offer(base, {{.factor = Factor::sizes, .numbers = {huge}, .seed = search.context.next_seed()}});
  }
  // A sum that many blocks add to is where races are.
  if (context.policy.sums && base.sample->call.slots().size() == 1) {
    const auto reduced = std::ranges::find_if(axes, [&](const Growth& growth) {
      return search.measure(base, {growth.axis.transform}).value_or(kTrialLength) < kTrialLength;
    });
    if (reduced != axes.end()) {
      offer(*reduced, 2 * huge, 2.2 * huge, Transform{.factor = Factor::repeat, .numbers = {224}});
    }
  }
  if (const std::optional<Transform> gradients =
          search.scope.huge_gradients ? gradients_for(search, base) : std::nullopt) {
    for (const Growth& growth : axes) {
      if (growth.holds_for(search, base, *gradients) && offer(growth, huge, 2.1 * huge, gradients)) {
        break;
      }
    }
  }
}

void offer_calls_past_32_bits(Search& search, const Base& base) {
  const Transforms retyped = narrowing(search, base);
  for (const Growth& growth : narrow_axes(search, base)) {
    const Stretch& axis = growth.axis;
    const Transforms small = joined({axis.to(axis.period(), search.context.next_seed())}, retyped);
    const Call call = search.call_of(base, small).value();
    Transform gradients = gradients_of(call, LayoutKind::contiguous);
    // The gradient of any other input is a sum over the whole axis.
    std::erase_if(gradients.slots, [&](size_t slot) {
      return !dimension_of_size(call.tensor(call.slots()[slot]), axis.period());
    });
    for (const int bits : {31, 32}) {
      const int64_t length =
          ((int64_t{1} << bits) / std::max<int64_t>(call.largest() / axis.period(), 1)) + 4099;
      if (length > search.context.policy.longest || !growth.allows(length, std::ldexp(2.1, bits))) {
        break;
      }
      // A reduction gets zeros before its values, so that it must reach the end to find them.
      if (!search.offer(base, joined(small, {axis.tile(length)}))) {
        search.offer(base, joined(small, {search.values("positive"), axis.tile(length, /*pads=*/true)}));
      } else if (bits == 31 && search.scope.huge_gradients && search.context.takes_gradients() &&
                 growth.holds_for(search, base, gradients)) {
        search.offer(base, joined(small, {gradients, axis.tile(length)}));
      }
    }
  }
}

}  // namespace conform
