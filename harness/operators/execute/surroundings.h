#pragma once

#include <atomic>
#include <limits>
#include <thread>

#include "harness/operators/program/call.h"
#include "harness/operators/program/target.h"

namespace conform {

/// Puts the device into the state that an invocation asks for, and keeps its other thread going while it
/// lives. What those calls give or raise is left to the programs that make them alone.
class Surroundings {
 public:
  Surroundings(const Invocation& invocation, const Target& target);
  Surroundings(const Surroundings&) = delete;
  Surroundings& operator=(const Surroundings&) = delete;
  ~Surroundings();

  /// Waits for the other thread, if there is one, to begin a call. Busy cores would otherwise keep them
  /// apart.
  void await_other_call();

 private:
  static constexpr int kStopped = std::numeric_limits<int>::max();

  /// How many the other thread has begun. Negative while there is none.
  std::atomic<int> other_calls_ = -1;
  std::atomic<int> seen_calls_ = 0;  ///< Of those, by this thread.
  std::thread other_thread_;
};

}  // namespace conform
