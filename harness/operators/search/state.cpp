// Calls that depend on other calls. Each such program follows its control, the same call alone.

#include "harness/numerics/dtypes.h"
#include "harness/operators/search/search.h"

namespace conform {
namespace {

/// What the key of a cache may lack.
Transforms changes_of(const Search& search, const Base& base) {
  const VariantContext& context = search.context;
  Transforms changes;
  std::ranges::copy_if(base.values, std::back_inserter(changes),
                       [](const Transform& level) { return level.factor == Factor::alias; });
  for (const Transforms& levels : base.options) {
    changes.push_back(levels.front());
  }
  changes.resize(std::min(changes.size(), search.by_effort(1, 8, 8)));
  if (search.by_effort(0, 1, 1) == 0) {
    return changes;
  }
  if (search.may_change_data()) {
    changes.push_back(search.values("other"));
  }
  if (context.policy.allows("layouts")) {
    changes.push_back(layout_transform(LayoutKind::swapped));
    changes.push_back(layout_transform(LayoutKind::unaligned));
  }
  if (context.target.dtypes.contains(at::kDouble) && !context.states_results()) {
    changes.push_back({Factor::retype, dtype_name(at::kDouble)});
  }
  return changes;
}

}  // namespace

void offer_earlier_calls(Search& search, const Base& base) {
  // Each program has a shape that no other has had, so that a cache starts without it.
  int64_t length = 65 + static_cast<int64_t>(search.context.next_seed() % 16);
  Transforms preparation;
  const auto at_new_shape = [&](Transforms transforms) {
    transforms.insert(transforms.begin(), preparation.begin(), preparation.end());
    if (!base.axes.empty()) {
      const Stretch& axis = base.axes.front();
      length += axis.multiple == 1 ? 1 : 2 * axis.multiple;
      transforms.insert(transforms.begin(), axis.to(length, search.context.next_seed()));
    }
    return transforms;
  };
  const Transform earlier{Factor::earlier};
  const Transform undone{Factor::earlier, "undone"};
  for (const Transform& change : changes_of(search, base)) {
    // Two inputs of one shape, with values of their own.
    preparation = change.factor == Factor::alias
                      ? Transforms{change, search.values("other", {change.slots.back()})}
                      : Transforms();
    if (!search.offer(base, at_new_shape({change}))) {
      continue;
    }
    search.offer(base, at_new_shape({earlier, change}));
    search.offer(base, at_new_shape({}));
    search.offer(base, at_new_shape({change, undone}));
    search.offer(base, at_new_shape({earlier, change, undone}));
  }
}

void offer_repeats(Search& search, const Base& base) {
  const auto repeats = static_cast<int64_t>(search.by_effort(0, 24, 96));
  if (repeats == 0 || search.context.op().schema().is_mutable()) {
    return;
  }
  Transforms program;
  if (!base.axes.empty()) {
    program.push_back(base.axes.front().to(std::min<int64_t>(129, search.context.policy.longest),
                                           search.context.next_seed()));
  }
  if (!search.offer(base, program)) {
    return;
  }
  Transforms alone = program;
  alone.push_back({.factor = Factor::repeat, .numbers = {repeats}});
  search.offer(base, alone);
  if (!search.context.target.allows_threads || !search.may_change_data()) {
    return;
  }
  program.push_back(search.values("other"));
  if (search.offer(base, program)) {
    program.insert(program.end() - 1, {Factor::earlier});
    program.push_back({.factor = Factor::repeat, .level = "threads", .numbers = {repeats}});
    search.offer(base, program);
  }
}

}  // namespace conform
