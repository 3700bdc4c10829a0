#include "harness/supervisor/options.h"

#include <algorithm>

namespace conform {

Deadlines Deadlines::for_timeout(double timeout) {
  // A timeout that suits the cases must not fail a correct backend for the time that PyTorch itself takes to
  // start and to exit, so those phases have floors.
  constexpr double kLeastStart = 120;
  constexpr double kLeastLoad = 20;
  constexpr double kLeastShutdown = 5;
  const double brief = std::min(timeout, std::max(60.0, timeout / 5));
  return {.start = std::max(timeout, kLeastStart),
          .load = std::max(timeout, kLeastLoad),
          .each_case = timeout,
          .health = brief,
          .shutdown = std::max(brief, kLeastShutdown)};
}

}  // namespace conform
