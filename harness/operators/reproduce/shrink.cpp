#include "harness/operators/reproduce/shrink.h"

#include <algorithm>
#include <bit>

#include "harness/operators/generate/reshaping.h"

namespace conform {
namespace {

constexpr int kMostRetries = 80;
constexpr int64_t kLongestBisected = int64_t{1} << 20;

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

  /// A stretched axis is made anew at each length, so that its values still repeat. Says whether the call is
  /// small now.
  bool shorten_stretched() {
    const bool is_tiled = std::ranges::count(best.transforms, Factor::tile, &Transform::factor) > 0;
    const auto stretched =
        std::ranges::find(best.transforms, is_tiled ? Factor::tile : Factor::stretch, &Transform::factor);
    if (stretched == best.transforms.end() ||
        (stretched->numbers.front() < kLeastPeriodic / 2 && context_.may_change_data)) {
      return true;
    }
    const auto index = stretched - best.transforms.begin();
    Bounds bounds{.failing = stretched->numbers.front()};
    const auto attempt = [&](int64_t length) {
      Transforms shorter = best.transforms;
      shorter[index].numbers.front() = length;
      if (bounds.passing < length && length < bounds.failing) {
        bounds.note(length, retry(shorter));
      }
    };
    // Limits are nearly always powers of two, and short calls cost little.
    for (int64_t power = 256; power < bounds.failing; power *= 2) {
      attempt(power + 1);
    }
    const auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bounds.failing)));
    for (const int64_t length : {power, power - 1, power - 2}) {
      attempt(length);
    }
    for (int left = bounds.failing > kLongestBisected ? 0 : 20; left > 0; --left) {
      attempt((bounds.passing + bounds.failing) / 2);
    }
    note_boundary(bounds);
    return !is_tiled && data().largest() < kLeastPeriodic;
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
  struct Bounds {
    void note(int64_t length, Retry found) {
      (found == Retry::fails_alike ? failing : passing) = length;
      is_right = found == Retry::fails_alike ? is_right : found == Retry::passes;
    }

    int64_t passing = 0;
    int64_t failing = 0;
    bool is_right = false;  ///< Of `passing`, which may only be invalid.
  };

  void note_boundary(const Bounds& bounds) {
    // A few elements are needed to show almost any fault.
    constexpr int64_t least_telling = 8;
    if (bounds.is_right && bounds.passing + 1 == bounds.failing &&
        bounds.failing > best.boundary.value_or(least_telling)) {
      best.boundary = bounds.failing;
    }
  }

  Call data() const {
    return context_.call_of({best.transforms.begin(), end_of_data(best.transforms)}).value();
  }

  /// Bisects, though a fault need not be monotonic: any shorter call that fails will do.
  bool shorten(const Axis& axis) {
    if (std::ranges::find(shortest_, axis) != shortest_.end()) {
      return false;
    }
    const Transforms longest = best.transforms;
    Bounds bounds{.failing = axis.size};
    for (int64_t length = 1; length < bounds.failing && retries_ < kMostRetries;) {
      bounds.note(length, retry(with(longest, {.factor = Factor::crop, .numbers = {length}, .axis = axis})));
      length = bounds.passing == 1 ? 2 : (bounds.passing + bounds.failing + 1) / 2;
    }
    const Axis shortened{bounds.failing, axis.dimension};
    shortest_.insert(shortest_.end(), {axis, shortened});
    // The length may only be the place of the first value that the kernel gets wrong.
    const Transform last{.factor = Factor::crop, .level = "end", .numbers = {1}, .axis = shortened};
    if (bounds.failing > 1 && retry(with(best.transforms, last)) == Retry::fails_alike) {
      return true;
    }
    note_boundary(bounds);
    return bounds.failing < axis.size;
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
  // Each retry would change the state that such a failure rests on.
  if (std::ranges::any_of(transforms, involves_other_calls, &Transform::factor)) {
    return {std::move(transforms)};
  }
  Shrinker shrinker(std::move(transforms), context);
  shrinker.drop_transforms();
  shrinker.pack_views();
  if ((context.may_change_data || context.may_stretch) && shrinker.shorten_stretched() &&
      context.may_change_data) {
    shrinker.shorten();
    shrinker.round_values();
  }
  return shrinker.best;
}

}  // namespace conform
