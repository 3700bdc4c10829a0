#pragma once

#include <atomic>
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
  /// How many the other thread has begun. Negative while there is none.
  std::atomic<int> other_calls_ = -1;
  std::atomic<bool> must_stop_ = false;
  std::thread other_thread_;
};

}  // namespace conform
