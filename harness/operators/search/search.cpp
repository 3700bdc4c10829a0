#include "harness/operators/search/search.h"

#include "harness/numerics/dtypes.h"

namespace conform {
namespace {

using Effort = VariantContext::Effort;

constexpr int64_t kSmallSample = 1500;

/// Small calls with several dimensions, and among them one that leaves out the fewest optional tensors.
std::vector<Base> choose_bases(const Search& search) {
  constexpr size_t most_counted = 8;
  VariantContext& context = search.context;
  const auto is_rich = context.is_rich();
  const int64_t least = (*std::ranges::find_if(context.samples, is_rich, &Sample::call))->call.elements();
  const auto suits = [&](const Call& call) {
    return is_rich(call) && call.elements() <= std::max(kSmallSample, 2 * least);
  };
  const auto fullness = [&](const Call& call) {
    const auto is_empty = [&](const Slot& slot) { return call.tensor(slot).numel() == 0; };
    const std::vector<Slot> slots = call.slots();
    // Axes are told apart by their sizes, and inputs of one shape all grow together.
    std::set<int64_t> sizes{1};
    for (const Slot& slot : slots) {
      const at::Tensor tensor = call.tensor(slot);
      sizes.insert(tensor.sizes().begin(), tensor.sizes().end());
    }
    const auto is_like_first = [&](const Slot& slot) {
      return call.tensor(slot).sizes() == call.tensor(slots.front()).sizes();
    };
    // Only the inputs of the case's dtype get other values. Halves often come with float32 by design.
    const auto is_other_float = [&](const Slot& slot) {
      const at::Tensor tensor = call.tensor(slot);
      return context.dtype == at::kFloat && tensor.is_floating_point() && tensor.scalar_type() != at::kFloat;
    };
    return std::tuple(suits(call), std::ranges::none_of(slots, is_empty),
                      std::ranges::none_of(slots, is_other_float), std::min(slots.size(), most_counted),
                      std::min<size_t>(sizes.size(), context.policy.pointwise ? 0 : 4),
                      std::ranges::all_of(slots, is_like_first));
  };
  const auto best = fullness(std::ranges::max(context.samples, {}, [&](const Sample* sample) {
                               return fullness(sample->call);
                             })->call);
  context.turn += context.next_seed() % context.samples.size();
  std::vector<const Sample*> chosen =
      context.choose(1, 1, [&](const Call& call) { return fullness(call) == best; }, 1);
  for (const Sample* sample : context.choose(0, 2, suits, 4)) {
    chosen.insert(chosen.end(), sample == chosen.front() ? 0 : 1, sample);
  }
  std::vector<Base> bases(chosen.size());
  std::ranges::transform(chosen, bases.begin(), [](const Sample* sample) { return Base{sample}; });
  return bases;
}

/// The chosen samples may lack a batch, or have sizes that are equal by chance and so cannot grow apart.
void add_base_with_more_axes(Search& search, std::vector<Base>& bases, size_t most) {
  VariantContext& context = search.context;
  const auto count_axes = [](const Base& base) { return base.axes.size(); };
  const size_t found = count_axes(std::ranges::max(bases, {}, count_axes));
  if (found >= std::clamp<size_t>(context.policy.axes.size(), 1, most) || !search.may_change_sizes()) {
    return;
  }
  const auto is_rich = context.is_rich();
  const auto suits = [&](const Call& call) { return is_rich(call) && call.elements() <= kSmallSample; };
  for (const Sample* sample : context.choose(2, 8, suits, 24)) {
    Base base{sample};
    find_axes(search, base, most);
    if (base.axes.size() > found) {
      bases.push_back(std::move(base));
      return;
    }
  }
}

void offer_long_lists(const Search& search) {
  const auto offer = [&](const Sample* sample, const char* level) {
    const auto count = static_cast<int64_t>(search.by_effort(130, 260, 520));
    return search.offer(
        {sample},
        {{.factor = Factor::list, .level = level, .numbers = {count}, .seed = search.context.next_seed()}});
  };
  for (const char* level : {"", "empty"}) {
    for (const Sample* sample : search.context.choose(3, 3, search.context.is_rich(), 3)) {
      if (offer(sample, level)) {
        break;
      }
    }
  }
  // The ladder makes only some members long, and a kernel splits each of them into chunks.
  for (const Sample* sample : search.context.choose(1, 1, search.context.is_rich(), 1)) {
    search.offer({sample},
                 {{.factor = Factor::sizes, .numbers = {70'001}, .seed = search.context.next_seed()}});
  }
}

/// Each option with each sweep, since an option often picks another formula.
void offer_sweeps(const Search& search, const Base& base, at::ScalarType dtype) {
  const Policy& policy = search.context.policy;
  const std::vector<size_t> data = data_slots(base.sample->call, search.context.dtype);
  if (!policy.pointwise || !policy.allows("values") || data.empty() ||
      (policy.values != "any" && (policy.values != "finite" || !at::isFloatingType(dtype)))) {
    return;
  }
  const auto sweep = [&](int64_t count, const char* level, const Transforms& option) {
    Transforms transforms{{.factor = Factor::sizes, .numbers = {count}, .seed = search.context.next_seed()}};
    transforms.insert(transforms.end(), option.begin(), option.end());
    transforms.push_back(search.values(level, {main_input(base.sample->call, data)}));
    search.offer(base, transforms);
  };
  if (at::isFloatingType(dtype)) {
    sweep(2048, "magnitudes", {});
    for (const Transforms& levels : base.options) {
      for (const Transform& option : levels) {
        sweep(512, "magnitudes", {option});
      }
    }
  }
  if (c10::elementSize(dtype) <= 2 && dtype != at::kBool &&
      (data.size() == 1 || c10::elementSize(dtype) == 1)) {
    sweep(int64_t{1} << (8 * c10::elementSize(dtype)), "whole_range", {});
  }
}

/// These dtypes have cases of their own only at `deep`.
void offer_other_dtypes(Search& search, const std::vector<Base>& bases) {
  VariantContext& context = search.context;
  const std::vector<at::ScalarType> dtypes = context.dtype == at::kFloat ? std::vector{at::kDouble}
                                             : context.dtype == at::kLong
                                                 ? std::vector{at::kInt, at::kChar, at::kByte}
                                                 : std::vector<at::ScalarType>();
  for (const at::ScalarType dtype : dtypes) {
    if (!context.target.dtypes.contains(dtype)) {
      continue;
    }
    const Transform retyped{Factor::retype, dtype_name(dtype)};
    for (const Sample* sample : context.choose(3, 6, context.is_rich(), 6)) {
      search.offer({sample}, {retyped});
    }
    const Base base{.sample = bases.front().sample, .start = {retyped}, .uses = bases.front().uses};
    if (!search.offer(base, {})) {
      continue;
    }
    for (const Stretch& axis :
         at::ArrayRef(bases.front().axes).slice(0, std::min<size_t>(bases.front().axes.size(), 1))) {
      search.offer(base, {axis.to(67, context.next_seed())});
    }
    if (search.may_change_data()) {
      offer_sweeps(search, base, dtype);
    }
    if (c10::elementSize(dtype) == 1 && context.policy.values == "any" && context.policy.allows("values") &&
        context.policy.is_exact()) {
      search.offer(base, {search.values("whole_range")});
    }
    for (size_t row = 0; row < search.by_effort(2, 6, 6); ++row) {
      offer_row(search, base);
    }
  }
}

}  // namespace

Search::Search(VariantContext& context, SearchScope scope)
    : context(context), scope(scope), covering(context.next_seed(), context.effort == Effort::deep) {}

size_t Search::by_effort(size_t light, size_t lead, size_t deep) const {
  return context.effort == Effort::light ? light : context.effort == Effort::lead ? lead : deep;
}

bool Search::offer(const Base& base, const Transforms& transforms) const {
  return measure(base, transforms).has_value();
}

std::optional<int64_t> Search::measure(const Base& base, const Transforms& transforms) const {
  return context.offer(*base.sample, joined(base.start, transforms));
}

std::optional<Invocation> Search::invocation_of(const Base& base, const Transforms& transforms) const {
  return transformed(base.sample->call, joined(base.start, transforms), context.transforms);
}

std::optional<Call> Search::call_of(const Base& base, const Transforms& transforms) const {
  std::optional<Invocation> invocation = invocation_of(base, transforms);
  return invocation ? std::optional(std::move(invocation->call)) : std::nullopt;
}

Transform Search::values(const char* level, std::vector<size_t> slots) const {
  return {.factor = Factor::values, .level = level, .slots = std::move(slots), .seed = context.next_seed()};
}

bool Search::may_change_data() const {
  return context.policy.takes_other_values() && !context.states_results();
}

bool Search::may_change_sizes() const {
  return context.policy.takes_other_sizes() && !context.states_results() && context.policy.allows("sizes");
}

bool Search::draws_numbers() const {
  return !context.policy.random.empty() && context.policy.random != "calls";
}

void Search::run() {
  std::vector<Base> bases = choose_bases(*this);
  const size_t most_axes = by_effort(2, context.policy.pointwise ? 2 : 4, 5);
  for (Base& base : bases) {
    find_axes(*this, base, most_axes);
  }
  add_base_with_more_axes(*this, bases, most_axes);
  if (!draws_numbers()) {
    for (Base& base : bases) {
      find_options(*this, base);
      find_levels(*this, base);
    }
    offer_telling_options(*this, bases);
    offer_earlier_calls(*this, bases.front());
    for (size_t row = 0; row < by_effort(16, 96, 480); ++row) {
      offer_row(*this, bases[row % bases.size()]);
    }
    offer_repeats(*this, bases.front());
  }
  if (may_change_data() && !draws_numbers()) {
    offer_sweeps(*this, bases.front(), context.dtype);
  }
  if (!context.states_results() && !draws_numbers()) {
    offer_geometries(*this, bases.front());
    offer_other_dtypes(*this, bases);
  }
  if (context.policy.long_lists && !context.states_results()) {
    offer_long_lists(*this);
  }
  const Base& widest =
      *std::ranges::max_element(bases, {}, [](const Base& base) { return base.axes.size(); });
  offer_ladder(*this, widest);
  if (!draws_numbers()) {
    offer_long_modes(*this);
    offer_long_sums(*this);
  }
  if (scope.huge_calls && context.effort != Effort::light && !draws_numbers()) {
    offer_huge_calls(*this, widest);
    if (scope.past_32_bits) {
      offer_calls_past_32_bits(*this, widest);
    }
  }
}

}  // namespace conform
