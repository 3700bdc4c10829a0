#pragma once

#include <functional>
#include <future>
#include <latch>
#include <vector>

namespace conform {

/// Runs `action` on a new thread, and passes on its result or exception. It must not use the probe.
template <typename Action>
auto on_new_thread(const Action& action) {
  return std::async(std::launch::async, action).get();
}

/// Runs action(0) to action(count - 1) at once, each on its own thread.
inline void on_threads(int count, const std::function<void(int)>& action) {
  std::latch start(count);
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.push_back(std::async(std::launch::async, [&, index] {
      start.arrive_and_wait();
      action(index);
    }));
  }
  for (std::future<void>& thread : threads) {
    thread.get();
  }
}

}  // namespace conform
