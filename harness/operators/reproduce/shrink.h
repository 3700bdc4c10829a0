#pragma once

#include <functional>

#include "harness/operators/program/call.h"
#include "harness/operators/program/program.h"

namespace conform {

/// What became of a smaller program.
enum class Retry { fails_alike, passes, other };

struct ShrinkContext {
  /// The program's call after these transforms, which may not apply.
  std::function<std::optional<Call>(const Transforms&)> call_of;
  /// It need not return: the worker may be lost in it, and the supervisor then goes on from that program.
  std::function<Retry(const Transforms&)> retry;
  bool may_change_data = false;
  bool may_stretch = false;  ///< Even so, a stretched axis may be made anew at another length.
};

struct Shrunk {
  Transforms transforms;
  /// The slot of a view that the sample came with, and without which it passes.
  std::optional<size_t> needed_view;
  /// A length that is wrong, while the one before it is right.
  std::optional<int64_t> boundary;
};

/// Only leaves out the transforms that the failure does not need.
Transforms needed_transforms(Transforms transforms, const ShrinkContext& context);

/// The smallest and plainest program that a bounded search finds to fail alike. Each that it tries is smaller
/// than the last that failed.
Shrunk shrink(Transforms transforms, const ShrinkContext& context);

}  // namespace conform
