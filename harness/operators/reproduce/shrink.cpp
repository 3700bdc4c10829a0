#include "harness/operators/reproduce/shrink.h"

#include <algorithm>

#include "harness/operators/generate/reshaping.h"

namespace conform {
namespace {

constexpr int kMostRetries = 80;

bool is_from_shrinking(const Transform& transform) {
  return transform.factor == Factor::pack || transform.factor == Factor::crop ||
         transform.factor == Factor::round;
}

Transforms::const_iterator end_of_data(const Transforms& transforms) {
  return std::ranges::find_if_not(transforms, changes_data, &Transform::factor);
}

/// Before the layouts and the like, which are then made again for the smaller call.
Transforms with(Transforms transforms, const Transform& added) {
  transforms.insert(end_of_data(transforms), added);
  return transforms;
}

class Shrinker {
 public:
  Shrinker(Transforms transforms, const ShrinkContext& context)
      : best{std::move(transforms)}, context_(context) {}

  /// What is left names the difference. The sample alone is known to pass.
  void drop_transforms() {
    for (size_t index = best.transforms.size(); index-- > 0;) {
      Transforms fewer = best.transforms;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
      if (!fewer.empty() && std::ranges::none_of(best.transforms, is_from_shrinking)) {
        retry(fewer);
      }
    }
  }

  void pack_views() {
    const size_t count = data().slots().size();
    for (size_t slot = 0; slot < count; ++slot) {
      const Call call = data();
      if (!is_plain(call.tensor(call.slots()[slot])) &&
          retry(with(best.transforms, {.factor = Factor::pack, .slots = {slot}})) == Retry::passes &&
          !best.needed_view) {
        best.needed_view = slot;
      }
    }
  }

  void shorten() {
    for (bool progress = true; progress;) {
      progress = std::ranges::any_of(axes_of(data()), [&](const Axis& axis) { return shorten(axis); });
    }
  }

  void round_values() {
    // However many retries the axes have taken.
    retries_ = 0;
    for (const int64_t decimals : {0, 2}) {
      if (std::ranges::count(best.transforms, Factor::round, &Transform::factor) == 0) {
        retry(with(best.transforms, {.factor = Factor::round, .numbers = {decimals}}));
      }
    }
  }

  Shrunk best;

 private:
  Call data() const {
    return context_.call_of({best.transforms.begin(), end_of_data(best.transforms)}).value();
  }

  /// Bisects, though a fault need not be monotonic: any shorter call that fails will do.
  bool shorten(const Axis& axis) {
    if (std::ranges::find(shortest_, axis) != shortest_.end()) {
      return false;
    }
    const Transforms longest = best.transforms;
    int64_t passing = 0;
    int64_t failing = axis.size;
    for (int64_t length = 1; length < failing && retries_ < kMostRetries;) {
      const Retry found = retry(with(longest, {.factor = Factor::crop, .numbers = {length}, .axis = axis}));
      (found == Retry::fails_alike ? failing : passing) = length;
      length = passing == 1 ? 2 : (passing + failing + 1) / 2;
    }
    shortest_.insert(shortest_.end(), {axis, {failing, axis.dimension}});
    return failing < axis.size;
  }

  Retry retry(const Transforms& transforms) {
    const Retry found = ++retries_ > kMostRetries ? Retry::other : context_.retry(transforms);
    if (found == Retry::fails_alike) {
      best.transforms = transforms;
    }
    return found;
  }

  const ShrinkContext& context_;
  int retries_ = 0;
  std::vector<Axis> shortest_;
};

}  // namespace

Transforms needed_transforms(Transforms transforms, const ShrinkContext& context) {
  Shrinker shrinker(std::move(transforms), context);
  shrinker.drop_transforms();
  return shrinker.best.transforms;
}

Shrunk shrink(Transforms transforms, const ShrinkContext& context) {
  Shrinker shrinker(std::move(transforms), context);
  shrinker.drop_transforms();
  shrinker.pack_views();
  if (context.may_change_data) {
    shrinker.shorten();
    shrinker.round_values();
  }
  return shrinker.best;
}

}  // namespace conform
