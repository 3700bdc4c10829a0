#pragma once

#include <vector>

#include "harness/base/names.h"
#include "harness/results/run.h"

namespace conform {

/// What became of a case between two runs, in the order shown.
enum class DiffKind { regression, fix, route, added, removed, other, same };
NLOHMANN_JSON_SERIALIZE_ENUM(DiffKind, {{DiffKind::regression, "regression"},
                                        {DiffKind::fix, "fix"},
                                        {DiffKind::route, "route"},
                                        {DiffKind::added, "added"},
                                        {DiffKind::removed, "removed"},
                                        {DiffKind::other, "other"},
                                        {DiffKind::same, "same"}})

struct ComparedCase {
  const Result* before = nullptr;  ///< Null for a case that was added.
  const Result* after = nullptr;   ///< Null for one that was removed.
  DiffKind kind = DiffKind::same;
  std::string why;  ///< Of a regression.

  const Result& latest() const { return after == nullptr ? *before : *after; }
};

/// Two runs, case by case. It points into them, and they must outlive it.
struct RunDiff {
  RunDiff(const Run& old_run, const Run& new_run);

  size_t count(DiffKind kind) const;
  /// Whether the newer run lacks results, so that a regression could hide in it.
  bool is_incomplete() const;
  int exit_code() const;

  const Run& before;
  const Run& after;
  std::vector<ComparedCase> cases;  ///< In the order of the newer run, then those that it lacks.
};

}  // namespace conform
