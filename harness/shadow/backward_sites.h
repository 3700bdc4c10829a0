#pragma once

#include <ATen/record_function.h>

#include <map>
#include <mutex>

#include "harness/shadow/live_call.h"

namespace conform {

/// Gives each call of a backward pass the module and line of the forward call that it belongs to.
/// Thread-safe.
class BackwardSites {
 public:
  /// The number that this thread's next autograd node will have.
  static uint64_t next_node();

  static bool is_in_backward();

  /// The call made the nodes from `first` on.
  void note_nodes(uint64_t first, const LiveCall& call);
  /// This thread begins to run a node.
  void enter(const at::RecordFunction& step);
  /// Says whether the call is of a backward pass. False when its module and line are still unknown.
  static bool locate(LiveCall& call);

 private:
  using Place = std::pair<std::string, std::string>;
  struct Node {
    uint64_t sequence = 0;
    uint64_t thread = 0;  ///< None has the id 0.
    const Place* place = nullptr;
    bool has_own_backward = false;
  };
  static constexpr size_t kRemembered = size_t{1} << 18U;

  static thread_local Node running;

  std::mutex mutex_;
  std::set<Place> places_;
  std::vector<Node> nodes_ = std::vector<Node>(kRemembered);
};

}  // namespace conform
