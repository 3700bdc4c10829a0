#pragma once

#include <vector>

#include "harness/model/run.h"

namespace conform {

/// What became of a case between two runs, in the order shown.
enum class Shift { regression, fix, route, added, removed, other, same };

struct ComparedCase {
  const Result* before = nullptr;  ///< Null for a case that was added.
  const Result* after = nullptr;   ///< Null for one that was removed.
  Shift shift = Shift::same;

  const Result& latest() const { return after == nullptr ? *before : *after; }
};

/// Two runs, case by case. It points into them, and they must outlive it.
struct RunComparison {
  RunComparison(const Run& old_run, const Run& new_run);

  size_t count(Shift shift) const;
  /// Whether the newer run lacks results, so that a regression could hide in it.
  bool is_incomplete() const;
  int exit_code() const;

  const Run& before;
  const Run& after;
  std::vector<ComparedCase> cases;  ///< In the order of the newer run, then those that it lacks.
};

}  // namespace conform
