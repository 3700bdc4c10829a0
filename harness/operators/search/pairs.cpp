// Calls that differ from a sample in many factors at once, so that each two levels meet in some call.

#include "harness/operators/generate/forms.h"
#include "harness/operators/generate/reshaping.h"
#include "harness/operators/search/axes.h"
#include "harness/operators/search/search.h"

namespace conform {
namespace {

constexpr size_t kInputsToldApart = 3;
constexpr size_t kInputsTakenAlone = 9;
constexpr int64_t kMostRowElements = 12'000;

/// The data slots, by argument.
std::vector<std::vector<size_t>> data_arguments(const Call& call, at::ScalarType dtype) {
  const std::vector<Slot> slots = call.slots();
  std::vector<std::vector<size_t>> arguments;
  for (const size_t slot : data_slots(call, dtype)) {
    if (arguments.empty() || slots[arguments.back().back()].argument != slots[slot].argument) {
      arguments.emplace_back();
    }
    arguments.back().push_back(slot);
  }
  return arguments;
}

/// In one argument at a time, since a kernel may drop a NaN only when the other operand has none.
Transforms non_finite_levels(const Search& search, const Call& call) {
  const Policy& policy = search.context.policy;
  std::vector<std::vector<size_t>> arguments = data_arguments(call, search.context.dtype);
  std::erase_if(arguments, [&](const std::vector<size_t>& slots) {
    return policy.without_nan.contains(call.parameter(call.slots()[slots.front()].argument).name());
  });
  arguments.resize(policy.settles_nan() || policy.shows_nan ? std::min(arguments.size(), kInputsToldApart)
                                                            : 0);
  Transforms levels;
  for (const std::vector<size_t>& slots : arguments) {
    levels.push_back(search.values("nan", slots));
  }
  if (!arguments.empty() && policy.values == "any" && !policy.unpaired.contains("inf")) {
    levels.push_back(search.values("inf", arguments.back()));
  }
  return levels;
}

Transforms value_levels(const Search& search, const Call& call) {
  const Policy& policy = search.context.policy;
  const at::ScalarType dtype = search.context.dtype;
  const std::vector<size_t> data = data_slots(call, dtype);
  if (search.context.states_results() || !policy.allows("values") || policy.is_view || data.empty()) {
    return {};
  }
  if (!search.may_change_data()) {
    return at::isFloatingType(dtype) ? non_finite_levels(search, call) : Transforms();
  }
  Transforms levels;
  const bool has_edges = policy.values == "any" || policy.values == "finite";
  if (data.size() > 1 && (policy.pointwise || policy.is_exact()) && !call.op.schema().is_mutable()) {
    levels.push_back({.factor = Factor::alias, .slots = {data[0], data[1]}});
  }
  if (has_edges && dtype != at::kBool) {
    levels.push_back(search.values("ties"));
  }
  if (!at::isFloatingType(dtype)) {
    return levels;
  }
  levels.push_back(search.values("small", {main_input(call, data)}));
  levels.push_back(
      search.values(policy.pointwise && has_edges ? "magnitudes" : "outlier", {main_input(call, data)}));
  if (!policy.unpaired.contains("inf")) {
    levels.push_back(search.values("masked_row"));
  }
  return joined(std::move(levels), non_finite_levels(search, call));
}

Transforms size_levels(const Search& search, const Base& base) {
  constexpr int64_t longest = 259;
  const auto fits = [&](const Transform& level) {
    const std::optional<Call> call = search.call_of(base, {level});
    return call && call->largest() <= kMostRowElements * static_cast<int64_t>(search.by_effort(1, 1, 6));
  };
  Transforms levels;
  for (size_t index = 0; index < base.axes.size(); ++index) {
    const Stretch& axis = base.axes[index];
    const int64_t middle = index == 0 ? 64 : index == 1 ? 33 : 17;
    for (const int64_t length : {int64_t{1}, middle, longest}) {
      // The other dtypes have too few rows to meet more levels.
      const bool is_wanted = search.by_effort(0, 1, 1) == 1 || index == 0 || length < longest;
      if (!is_wanted || length > (axis.grows_fast ? 33 : search.context.policy.longest)) {
        continue;
      }
      Transform level = axis.to(length, search.context.next_seed());
      if (length == longest && !fits(level)) {
        level = with_short_axes(search, base, axis, 2).to(length, level.seed);
      }
      levels.insert(levels.end(), fits(level) ? 1 : 0, level);
    }
  }
  return levels;
}

void find_ranks(const Search& search, Base& base) {
  if (!search.may_change_sizes() || !search.context.policy.allows("ranks") ||
      !search.context.policy.axes.empty()) {
    return;
  }
  for (const auto& [rank, end] :
       {std::pair{5, "leading"}, {5, "trailing"}, {4, "leading"}, {6, "leading"}, {6, "trailing"}}) {
    Transform level{
        .factor = Factor::rank, .level = end, .numbers = {rank}, .seed = search.context.next_seed()};
    bool applies = base.ranks.size() < search.by_effort(2, 5, 5) && search.offer(base, {level});
    // A weight keeps its rank.
    if (!applies && base.sample->call.slots().size() > 1 && base.ranks.size() < search.by_effort(2, 5, 5)) {
      level.slots = {0};
      applies = search.offer(base, {level});
    }
    base.ranks.insert(base.ranks.end(), applies ? 1 : 0, level);
  }
}

void add_gradient_uses(const Search& search, const Call& call, std::vector<Use>& uses) {
  const Transform all = gradients_of(call, LayoutKind::contiguous);
  const std::vector<Slot> slots = call.slots();
  const size_t count = std::min(all.slots.size(), kInputsToldApart);
  for (size_t subset = (size_t{1} << count) - 1; subset > 0; --subset) {
    Use use{"gradients of", {Factor::gradients, all.level}};
    for (size_t index = 0; index < all.slots.size(); ++index) {
      if (((subset >> std::min(index, count - 1)) & 1U) != 0) {
        use.transform.slots.push_back(all.slots[index]);
        use.name += index < count ? " " + call.label(slots[all.slots[index]]) : "";
      }
    }
    uses.push_back(std::move(use));
  }
  // Those subsets take the last inputs together. Alone, each needs a gradient where all others need none.
  for (size_t index = count - 1, taken = count - 1;
       all.slots.size() > count && index < all.slots.size() && taken < kInputsTakenAlone; ++index) {
    // The first members of a list must leave room for those of the next.
    if (const Slot& slot = slots[all.slots[index]];
        slot.item.value_or(0) < kInputsToldApart || slot.argument == slots[all.slots.back()].argument) {
      ++taken;
      uses.push_back(
          {"the gradient of only " + call.label(slot), {Factor::gradients, all.level, {all.slots[index]}}});
    }
  }
  if (count > 0 && search.context.dtype == at::kFloat && search.context.policy.allows("second_gradients")) {
    uses.push_back({"second derivatives", {Factor::gradients, all.level, all.slots, {2}}});
  }
}

std::string name_of_level(const Transform& level) {
  return c10::str(name_of(level.factor), level.level, level.value,
                  at::IntArrayRef(level.numbers).slice(0, std::min<size_t>(level.numbers.size(), 1)),
                  level.factor == Factor::stretch ? level.axis.dimension.value_or(99) : 0,
                  level.factor != Factor::rank && !level.slots.empty() ? level.slots.front() : 0);
}

/// A derivative is not settled at a tie or an infinity.
bool is_smooth(const Transform& level) {
  return level.factor != Factor::alias && (level.factor != Factor::values || level.level == "small");
}

/// Given twice, a long input can make a second axis long, and the results far larger than any that were
/// measured.
Transforms values_for_long_axis(const Search& search, const Base& base, const Transform& size) {
  const Call call = search.call_of(base, {size}).value();
  const auto sizes_of = [&](size_t slot) { return call.tensor(call.slots()[slot]).sizes().vec(); };
  Transforms levels = base.values;
  std::erase_if(levels, [&](const Transform& level) {
    return level.factor == Factor::alias && !search.context.policy.pointwise &&
           sizes_of(level.slots.front()) != sizes_of(level.slots.back());
  });
  return levels;
}

void choose_layouts(Search& search, const Call& call, Transforms& row) {
  const Policy& policy = search.context.policy;
  const std::vector<Slot> slots = call.slots();
  // So many members stand for each list.
  const size_t members = search.by_effort(2, 2, 3);
  size_t left = members * kInputsToldApart;
  for (size_t slot = 0; slot < slots.size() && left > 0; ++slot) {
    if (slots[slot].item.value_or(0) >= members) {
      continue;
    }
    --left;
    const at::Tensor tensor = call.tensor(slots[slot]);
    std::vector<std::string> names{name_of(LayoutKind::contiguous)};
    for (const LayoutKind kind :
         {LayoutKind::swapped, LayoutKind::unaligned, LayoutKind::stepped, LayoutKind::column_slice,
          LayoutKind::transposed_slice, LayoutKind::channels_last, LayoutKind::channel_slice,
          LayoutKind::broadcast}) {
      const bool may_repeat = search.may_change_data() && policy.allows("broadcast") &&
                              !call.is_written(slots[slot].argument) &&
                              !call.parameter(slots[slot].argument).name().starts_with("running_");
      if (tensor.numel() > 0 && makes_a_difference(kind, tensor.sizes()) &&
          (kind != LayoutKind::broadcast || may_repeat)) {
        names.push_back(name_of(kind));
      }
    }
    if (const size_t chosen = search.covering.choose("layout of " + call.label(slots[slot]), names);
        chosen > 0) {
      row.push_back({Factor::layout, names[chosen], {slot}});
    }
  }
}

}  // namespace

size_t main_input(const Call& call, const std::vector<size_t>& data) {
  const bool is_gradient = call.parameter(call.slots()[data.front()].argument).name().starts_with("grad");
  return data[is_gradient && data.size() > 1 ? 1 : 0];
}

std::vector<Use> uses_of(const Search& search, const Call& call) {
  const VariantContext& context = search.context;
  std::vector<Use> uses{{"poison", {Factor::poison}}};
  if (context.states_results()) {
    return uses;
  }
  if (const auto form = context.has_forms() ? in_place_form(call.op) : std::nullopt) {
    uses.push_back({"in place", {Factor::overload, name_of_operator(form->operator_name())}});
  }
  if (context.has_forms() && out_form(call.op) && !context.policy.unpaired.contains("out")) {
    uses.push_back({"out", {Factor::out, "fitting"}});
    uses.push_back({"gapped out", {Factor::out, name_of(LayoutKind::stepped)}});
  }
  if (context.takes_gradients()) {
    add_gradient_uses(search, call, uses);
  }
  return uses;
}

void find_levels(Search& search, Base& base) {
  const auto keep_accepted = [&](Transforms levels) {
    std::erase_if(levels, [&](const Transform& level) { return !search.offer(base, {level}); });
    return levels;
  };
  base.sizes = keep_accepted(size_levels(search, base));
  find_ranks(search, base);
  base.values = keep_accepted(value_levels(search, base.sample->call));
  // Negative inputs may give NaN by themselves, behind which a lost one would go unseen.
  for (const Transform& level : base.values) {
    if (level.level == "nan" && search.may_change_data() && !search.context.policy.settles_nan()) {
      search.offer(base, {search.values("positive"), level});
    }
  }
  for (const Use& use : uses_of(search, base.sample->call)) {
    if (search.offer(base, {use.transform})) {
      base.uses.insert(use.name);
    }
  }
}

void offer_row(Search& search, const Base& base) {
  Transforms row;
  const auto choose = [&](const std::string& factor, const Transforms& levels) {
    std::vector<std::string> names{"as it is"};
    std::ranges::transform(levels, std::back_inserter(names), name_of_level);
    if (const size_t chosen = search.covering.choose(factor, names); chosen > 0) {
      row.push_back(levels[chosen - 1]);
      row.back().seed = search.context.next_seed();
    }
  };
  choose("size", base.sizes);
  const bool is_long = !row.empty() && row.front().numbers.front() > 64;
  choose("values", is_long ? values_for_long_axis(search, base, row.front()) : base.values);
  for (const Transforms& levels : base.options) {
    choose(levels.front().level, levels);
  }
  // New dimensions multiply the elements by up to twelve.
  const bool is_large = is_long && !base.ranks.empty() &&
                        search.call_of(base, {row.front()}).value().largest() >
                            kMostRowElements / static_cast<int64_t>(search.by_effort(48, 8, 2));
  choose("rank", is_large ? Transforms() : base.ranks);
  // New dimensions bring new values, so the chosen ones come after them.
  std::ranges::stable_partition(row, [](const Transform& level) {
    return level.factor != Factor::values && level.factor != Factor::alias;
  });
  const std::optional<Call> call = search.call_of(base, row);
  if (!call) {
    search.covering.end_row(/*has_run=*/false);
    return;
  }

  std::vector<Use> uses = uses_of(search, *call);
  std::erase_if(uses, [&](const Use& use) {
    // The formulas of second derivatives cancel badly, except on the values that samples are made with.
    const bool needs_sample = use.transform.factor == Factor::gradients && !use.transform.numbers.empty();
    return !base.uses.contains(use.name) || (needs_sample && !(row.empty() && base.start.empty())) ||
           (use.transform.factor == Factor::gradients && !std::ranges::all_of(row, is_smooth));
  });
  std::vector<std::string> names{"as it is"};
  std::ranges::transform(uses, std::back_inserter(names), &Use::name);
  const size_t chosen = search.covering.choose("use", names);
  const size_t end_of_data = row.size();
  if (search.context.policy.allows("layouts")) {
    choose_layouts(search, *call, row);
  }
  if (chosen > 0) {
    const Transform& use = uses[chosen - 1].transform;
    row.insert(changes_data(use.factor) ? row.begin() + static_cast<std::ptrdiff_t>(end_of_data) : row.end(),
               use);
  }
  search.covering.end_row(row.empty() || search.offer(base, row));
}

}  // namespace conform
