// Lengths around the powers of two at which kernels change their ways, along each axis in turn.

#include <ATen/record_function.h>

#include <cmath>

#include "harness/operators/generate/reshaping.h"
#include "harness/operators/search/search.h"

namespace conform {
namespace {

using Lengths = std::vector<int64_t>;
using Places = std::set<std::pair<size_t, int64_t>>;

/// Longer than the dimensions of small samples, so that the axis is known by it.
constexpr int64_t kTrialLength = 41;
/// Past 2^16, by more than any block.
constexpr int64_t kLongLength = 70'001;

/// An odd multiple, which leaves the kernel the shortest tail that it can have.
int64_t near_length(int64_t length, int64_t multiple) {
  return multiple == 1 ? length : (((length + multiple - 1) / multiple) | 1) * multiple;
}

/// The largest tensor that the CPU handles in a call, and a share for each operator that it runs. It stands
/// for time and memory, which differ from run to run.
double work_of(const Search& search, const Call& call) {
  static thread_local int64_t largest = 0;
  static thread_local int64_t operators = 0;
  largest = call.largest();
  operators = 0;
  const at::RecordFunctionGuard listening;
  const at::CallbackHandle callback = at::addThreadLocalCallback(
      at::RecordFunctionCallback([](const at::RecordFunction& inner) -> std::unique_ptr<at::ObserverContext> {
        ++operators;
        for (const c10::IValue& input : inner.inputs()) {
          for_each_tensor(input,
                          [](const at::Tensor& tensor) { largest = std::max(largest, tensor.numel()); });
        }
        return nullptr;
      }).needsInputs(true));
  const std::vector<at::Tensor> results = search.context.transforms.results_of(call);
  at::removeCallback(callback);
  for (const at::Tensor& result : results) {
    largest = std::max(largest, result.defined() ? result.numel() : 0);
  }
  // Those that any call has do not grow with it.
  constexpr int64_t usual_operators = 200;
  return static_cast<double>(largest + (128 * std::max<int64_t>(operators - usual_operators, 0)));
}

/// How the work grows with the length of an axis.
class Growth {
 public:
  /// Offers the calls that it measures.
  Growth(const Search& search, const Base& base, Stretch stretch) : axis(std::move(stretch)) {
    for (const int64_t length : {kTrialLength, int64_t{257}, int64_t{1025}}) {
      const Transform transform = axis.to(length, search.context.next_seed());
      if (length > search.context.policy.longest ||
          (length_ > 0 && at(length) > (power_ > 1.5 ? 3e5 : 1.5e6)) || !search.offer(base, {transform})) {
        return;
      }
      const double work = work_of(search, search.call_of(base, {transform}).value());
      const auto ratio = static_cast<double>(length) / static_cast<double>(length_);
      // Until it is measured, much work at the first length is taken for a square.
      power_ = length_ > 0 ? std::max(1.0, std::log(work / work_) / std::log(ratio)) : work > 30'000 ? 3 : 1;
      length_ = length;
      work_ = work;
    }
  }

  bool allows(int64_t length, double most_work) const {
    return length_ >= std::min<int64_t>(length, 1025) && at(length) <= most_work;
  }

  const Stretch axis;

 private:
  double at(int64_t length) const {
    return work_ * std::pow(static_cast<double>(length) / static_cast<double>(length_), power_);
  }

  int64_t length_ = 0;
  double work_ = 0;
  double power_ = 1;
};

/// Some of the CPU's kernels trust that a vector of parameters fits, so one of this size must change with
/// every dimension that it may belong to.
bool may_part_a_vector(const Call& call, const Axis& axis) {
  const std::vector<Slot> slots = call.slots();
  return axis.dimension && slots.size() > 1 &&
         std::any_of(slots.begin() + 1, slots.end(), [&](const Slot& slot) {
           return call.tensor(slot).sizes() == at::IntArrayRef{axis.size} &&
                  call.tensor(slots.front()).dim() > 1;
         });
}

/// The same axis, with each of the others as near to `shortest` as the CPU accepts.
Stretch with_short_axes(const Search& search, const Base& base, Stretch axis, int64_t shortest) {
  constexpr int most_steps = 6;
  const int64_t own = axis.transform.numbers.at(1);
  std::vector<Axis> tried;
  for (int step = 0; step < most_steps; ++step) {
    const Call call = search.call_of(base, {axis.transform}).value();
    std::vector<Axis> others = axes_of(call);
    std::erase_if(others, [&](const Axis& other) {
      return other.size == own || other.size <= shortest || may_part_a_vector(call, other) ||
             std::ranges::count(tried, other) > 0;
    });
    if (others.empty()) {
      break;
    }
    const Axis other = tried.emplace_back(others.front());
    for (int64_t length = shortest; length < std::min<int64_t>(other.size, 4); ++length) {
      Transform shorter = axis.transform;
      shorter.shortened.push_back(other);
      shorter.numbers.push_back(length);
      if (search.offer(base, {shorter})) {
        axis.transform = shorter;
        tried.push_back({length, other.dimension});
        break;
      }
    }
  }
  return axis;
}

Transforms candidate_axes(const Call& call) {
  const std::vector<Axis> likely = axes_of(call);
  const std::vector<Slot> slots = call.slots();
  Transforms shared;
  Transforms alone;
  Transforms anywhere;
  for (const Axis& axis : likely) {
    (axis.dimension ? shared : anywhere).push_back({.factor = Factor::stretch, .axis = axis});
  }
  for (size_t slot = 0; slot < std::min<size_t>(slots.size(), 3); ++slot) {
    const at::Tensor tensor = call.tensor(slots[slot]);
    for (int64_t dimension = tensor.dim(); dimension-- > 0;) {
      const Axis axis{tensor.size(dimension), dimension - tensor.dim()};
      shared.insert(shared.end(), axis.size > 1 ? 1 : 0, {.factor = Factor::stretch, .axis = axis});
      alone.push_back({.factor = Factor::stretch, .slots = {slot}, .axis = axis});
    }
  }
  shared.insert(shared.end(), alone.begin(), alone.end());
  shared.insert(shared.end(), anywhere.begin(), anywhere.end());
  std::erase_if(shared, [&](const Transform& candidate) { return may_part_a_vector(call, candidate.axis); });
  return shared;
}

/// The dimensions, by slot, that have this length. A factory has none, and counts by its axis.
Places places_of(const Call& call, const Transform& transform) {
  Places places;
  const std::vector<Slot> slots = call.slots();
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    for (int64_t dimension = 0; dimension < call.tensor(slots[slot]).dim(); ++dimension) {
      if (call.tensor(slots[slot]).size(dimension) == transform.numbers.front()) {
        places.emplace(slot, dimension);
      }
    }
  }
  return places.empty() ? Places{{slots.size(), transform.axis.size}} : places;
}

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
  if (policy.compare != Compare::accumulated || !at::isFloatingType(search.context.dtype) ||
      !policy.allows("values")) {
    return {stretched};
  }
  return {stretched,
          search.values(policy.sums && search.context.dtype == at::kFloat ? "zeros_and_ones" : "positive")};
}

}  // namespace

Transform Stretch::to(int64_t length, uint64_t seed) const {
  Transform result = transform;
  result.numbers.front() = near_length(length, multiple);
  result.seed = seed;
  return result;
}

void find_axes(Search& search, Base& base, size_t most) {
  if (!search.may_change_data() || !search.context.policy.allows("sizes") ||
      search.context.policy.longest < kTrialLength) {
    return;
  }
  Transforms candidates = candidate_axes(base.sample->call);
  Places grown;
  // Some operators take only even lengths, or multiples of a vector's.
  for (const int64_t multiple : {1, 2, 4, 8}) {
    std::set<Places> tried;
    for (Transform& candidate : candidates) {
      const int64_t length = near_length(kTrialLength, multiple);
      candidate.numbers = {length, length};
      candidate.seed = search.context.next_seed();
      const bool is_wanted = base.axes.size() < most && tried.size() < (multiple == 1 ? 16 : 3);
      const std::optional<Call> call = is_wanted ? search.call_of(base, {candidate}) : std::nullopt;
      if (!call || call->largest() > kLeastPeriodic) {
        continue;
      }
      Places places = places_of(*call, candidate);
      if (!std::ranges::includes(grown, places) && tried.insert(places).second) {
        // An axis along which the results explode has no length worth trying.
        if (const auto results = search.measure(base, {candidate});
            results && *results <= 4 * kLeastPeriodic) {
          base.axes.push_back(
              {candidate, multiple, *results > 8 * std::max(call->elements(), length * length)});
          grown.merge(places);
        }
      }
    }
  }
}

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
      if (length > context.policy.longest || (!is_cheap && !narrow->allows(length, 2.5e6))) {
        break;
      }
      const Transform stretched = (is_cheap ? whole : *narrow).axis.to(length, context.next_seed());
      const bool is_odd = length % 2 == 1;
      if (search.offer(base, is_odd ? with_telling_values(search, stretched) : Transforms{stretched}) &&
          is_odd && gradients && context.effort != Effort::light) {
        search.offer(base, {stretched, *gradients});
      }
    }
  }
}

void offer_long_modes(Search& search) {
  VariantContext& context = search.context;
  // These options may each lead to another kernel.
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
  const std::vector<const Sample*> samples = context.choose(0, 12, is_new_mode, 24);
  for (const Sample* sample : samples.size() > 1 ? samples : std::vector<const Sample*>()) {
    Base base{sample};
    find_axes(search, base, 1);
    if (base.axes.empty() || kLongLength > context.policy.longest) {
      continue;
    }
    const Growth growth(search, base, with_short_axes(search, base, base.axes.front(), 1));
    const Transform stretched = growth.axis.to(kLongLength, context.next_seed());
    if (growth.allows(kLongLength, 5e5) && search.offer(base, {stretched}) && context.takes_gradients()) {
      search.offer(base, {stretched, gradients_of(sample->call, LayoutKind::contiguous)});
    }
  }
}

void offer_huge_calls(Search& search, const Base& base) {
  constexpr int64_t huge = (int64_t{1} << 22) + 1;
  constexpr int64_t largest = (int64_t{1} << 24) + 3;
  const VariantContext& context = search.context;
  std::vector<Growth> axes;
  for (const Stretch& axis : at::ArrayRef(base.axes).slice(
           0, std::min<size_t>(base.axes.size(), context.policy.pointwise ? 2 : 3))) {
    axes.emplace_back(search, base, with_short_axes(search, base, axis, 1));
  }
  const auto offer = [&](const Growth& growth, int64_t length, double most_work,
                         const std::optional<Transform>& last) {
    const Transform stretched = growth.axis.to(length, search.context.next_seed());
    const bool is_gradient = last && last->factor == Factor::gradients;
    Transforms program = is_gradient ? Transforms{stretched} : with_telling_values(search, stretched);
    if (length > context.policy.longest || !growth.allows(length, most_work)) {
      return false;
    }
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
    // linear only for operators that add nothing up.
    const int64_t least = context.policy.compare == Compare::accumulated ? huge : 2 * kLongLength;
    int64_t length = huge;
    while (length >= least && !offer(growth, length, 4.1 * huge, std::nullopt)) {
      length = (length / 2) + 1;
    }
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
      if (offer(growth, huge, 2.1 * huge, gradients)) {
        break;
      }
    }
  }
}

}  // namespace conform
