#pragma once

#include <map>
#include <mutex>

#include "harness/operators/execute/call_observer.h"
#include "harness/shadow/live_call.h"

namespace conform {

/// Measures the kernels that fall back to the CPU. Thread-safe.
class FallbackMeter {
 public:
  /// From now on, this thread's calls are part of `call`, which learns what they did. Null ends that.
  static void follow(LiveCall* call);

  /// For each call that begins, however deep.
  CallObserver::OnEnd begin(const at::RecordFunction& call);

  std::vector<FallbackCost> ranked();
  void clear();

 private:
  std::mutex mutex_;
  std::map<std::string, FallbackCost> costs_;
};

}  // namespace conform
