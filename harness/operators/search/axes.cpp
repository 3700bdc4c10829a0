// Finds the axes along which a sample can grow, and what growing costs.

#include "harness/operators/search/axes.h"

#include <ATen/record_function.h>

#include <cmath>

#include "harness/operators/generate/reshaping.h"

namespace conform {
namespace {

using Places = std::set<std::pair<size_t, int64_t>>;

/// An odd multiple, which leaves the kernel the shortest tail that it can have.
int64_t near_length(int64_t length, int64_t multiple) {
  return multiple == 1 ? length : (((length + multiple - 1) / multiple) | 1) * multiple;
}

/// The largest tensor that the CPU handles in a call, and a share for each operator that it runs. It stands
/// for time and memory, which differ from run to run.
double work_of(const Search& search, const Invocation& invocation) {
  static thread_local int64_t largest = 0;
  static thread_local int64_t operators = 0;
  largest = invocation.largest();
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
  const std::vector<at::Tensor> results = search.context.run_on_cpu(invocation);
  at::removeCallback(callback);
  for (const at::Tensor& result : results) {
    largest = std::max(largest, result.defined() ? result.numel() : 0);
  }
  // A convolution passes over its kernel for each result, which no tensor's size shows.
  if (const c10::IValue weight = invocation.call.named("weight");
      weight.isTensor() && invocation.call.named("groups").isInt() && !results.empty() &&
      results.front().defined() && weight.toTensor().dim() > 2) {
    constexpr int64_t products_per_element = 64;
    const int64_t kernel = c10::multiply_integers(weight.toTensor().sizes().slice(2));
    largest = std::max(largest, results.front().numel() * kernel / products_per_element);
  }
  // Those that any call has do not grow with it.
  constexpr int64_t usual_operators = 200;
  return static_cast<double>(largest + (128 * std::max<int64_t>(operators - usual_operators, 0)));
}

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

Transforms stated_axes(const Call& call, const Policy& policy) {
  const std::vector<Slot> slots = call.slots();
  Transforms candidates;
  for (const auto& [dimension, arguments, least_rank] : policy.axes) {
    std::vector<size_t> named;
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      named.insert(named.end(), arguments.count(call.parameter(slots[slot].argument).name()), slot);
    }
    if (slots.empty() || (named.empty() && !arguments.empty())) {
      continue;
    }
    const at::Tensor first = call.tensor(slots[named.empty() ? 0 : named.front()]);
    if (first.dim() >= std::max({least_rank, dimension + 1, -dimension})) {
      candidates.push_back(
          {.factor = Factor::stretch, .slots = named, .axis = {first.size(dimension), dimension}});
    }
  }
  return candidates;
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
  // An index is checked, and fits an input of any greater size.
  const bool has_index = call.named("index").isTensor();
  std::erase_if(shared, [&](const Transform& candidate) {
    return may_part_a_vector(call, candidate.axis) && !(has_index && !candidate.slots.empty());
  });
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

}  // namespace

Growth::Growth(const Search& search, const Base& base, Stretch stretch, const Transforms& use)
    : axis(std::move(stretch)) {
  const auto most_of_a_square = static_cast<double>(search.by_effort(300'000, 300'000, 1'200'000));
  for (const int64_t length : {kTrialLength, int64_t{257}, int64_t{1025}}) {
    const Transforms program = joined({axis.to(length, search.context.next_seed())}, use);
    if (length > search.context.policy.longest ||
        (length_ > 0 && work_at(length) > (power_ > 1.5 ? most_of_a_square : 1.5e6)) ||
        !search.offer(base, program)) {
      return;
    }
    const double work = work_of(search, search.invocation_of(base, program).value());
    const auto ratio = static_cast<double>(length) / static_cast<double>(length_);
    // Until it is measured, much work at the first length is taken for a square.
    const bool may_be_square = work > 30'000 && search.context.policy.axes.empty();
    power_ = length_ > 0 ? std::max(1.0, std::log(work / work_) / std::log(ratio)) : may_be_square ? 3 : 1;
    length_ = length;
    work_ = work;
  }
}

bool Growth::holds_for(const Search& search, const Base& base, const Transform& gradients) const {
  if (!holds_for_gradients_) {
    const Growth backward(search, base, axis, {gradients});
    holds_for_gradients_ =
        backward.length_ >= std::min<int64_t>(length_, 257) && backward.power_ < power_ + 0.1;
  }
  return *holds_for_gradients_;
}

double Growth::work_at(int64_t length) const {
  return work_ * std::pow(static_cast<double>(length) / static_cast<double>(length_), power_);
}

Stretch with_short_axes(const Search& search, const Base& base, Stretch axis, int64_t shortest) {
  constexpr int most_steps = 6;
  const int64_t own = axis.period();
  std::vector<Axis> tried;
  for (int step = 0; step < most_steps && search.context.policy.axes.empty(); ++step) {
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

Transform Stretch::tile(int64_t length, bool pads) const {
  return {.factor = Factor::tile,
          .level = pads ? "zeros" : "",
          .numbers = {near_length(length, multiple), period()}};
}

Transform Stretch::to(int64_t length, uint64_t seed) const {
  Transform result = transform;
  result.numbers.front() = near_length(length, multiple);
  result.seed = seed;
  return result;
}

void find_axes(Search& search, Base& base, size_t most) {
  if (!search.may_change_sizes() || search.context.policy.longest < kTrialLength) {
    return;
  }
  const Policy& policy = search.context.policy;
  Transforms candidates =
      policy.axes.empty() ? candidate_axes(base.sample->call) : stated_axes(base.sample->call, policy);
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

}  // namespace conform
