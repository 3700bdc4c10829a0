#pragma once

#include "harness/operators/search/search.h"

namespace conform {

/// Longer than the dimensions of small samples, so that the axis is known by it.
inline constexpr int64_t kTrialLength = 41;

/// The same axis, with each of the others as near to `shortest` as the CPU accepts.
Stretch with_short_axes(const Search& search, const Base& base, Stretch axis, int64_t shortest);

/// How the work grows with the length of an axis.
class Growth {
 public:
  /// Offers the calls that it measures.
  Growth(const Search& search, const Base& base, Stretch stretch, const Transforms& use = {});

  bool allows(int64_t length, double most_work) const {
    return length_ >= std::min<int64_t>(length, 1025) && work_at(length) <= most_work;
  }

  /// Whether the work of the gradients grows no faster. The first time, it offers them at lengths up to 1025.
  bool holds_for(const Search& search, const Base& base, const Transform& gradients) const;

  const Stretch axis;

 private:
  double work_at(int64_t length) const;

  int64_t length_ = 0;
  double work_ = 0;
  double power_ = 1;
  mutable std::optional<bool> holds_for_gradients_;
};

}  // namespace conform
