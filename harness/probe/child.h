#pragma once

#include <functional>
#include <string>

#include "harness/device/runtime.h"

namespace conform {

/// What became of a forked child.
struct ChildEnd {
  enum class Kind { right, wrong, raised, died, stuck };

  Kind kind = Kind::right;
  std::string text;  ///< In words, as "the child raised ...".
};

/// Forks, runs `is_right` in the child, and reaps it. The child must not use the probe's checks.
///
/// A child counts as stuck once it has slept for ten seconds on end, using no CPU time and with no child of
/// its own. A busy machine cannot cause that. One that spins is left to the case's deadline.
ChildEnd run_in_child(Runtime& runtime, const std::function<bool()>& is_right);

}  // namespace conform
