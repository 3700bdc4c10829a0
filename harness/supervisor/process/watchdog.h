#pragma once

#include <sys/types.h>

#include "harness/base/posix.h"

namespace conform {

/// A process that outlives a supervisor which is killed outright, and ends all that its workers started. It
/// finds them by a variable in their environment, so it reaches those that have left their session too.
class Watchdog {
 public:
  /// Start it before any EventLoop, which then spares it. Throws HarnessError.
  Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  Descriptor lifeline_;
  pid_t pid_ = 0;
};

}  // namespace conform
