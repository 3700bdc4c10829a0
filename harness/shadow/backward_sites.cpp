#include "harness/shadow/backward_sites.h"

#include <ATen/SequenceNumber.h>
#include <torch/csrc/autograd/engine.h>

namespace conform {

thread_local BackwardSites::Node BackwardSites::running;

uint64_t BackwardSites::next_node() { return at::sequence_number::peek(); }

bool BackwardSites::is_in_backward() { return torch::autograd::get_current_graph_task_id() != -1; }

void BackwardSites::note_nodes(uint64_t first, const LiveCall& call) {
  if (first == next_node()) {
    return;
  }
  const std::lock_guard lock(mutex_);
  const Place& place = *places_.emplace(call.site.module, call.site.source).first;
  for (uint64_t node = first; node < next_node(); ++node) {
    nodes_[node % kRemembered] = {node, at::RecordFunction::currentThreadId(), &place, call.has_own_backward};
  }
}

void BackwardSites::enter(const at::RecordFunction& step) {
  const std::lock_guard lock(mutex_);
  const auto sequence = static_cast<uint64_t>(step.seqNr());
  const Node& node = nodes_[sequence % kRemembered];
  running = node.sequence == sequence && node.thread == step.forwardThreadId() ? node : Node();
}

bool BackwardSites::locate(LiveCall& call) {
  call.site.backward = is_in_backward();
  if (!call.site.backward || running.place == nullptr) {
    return false;
  }
  std::tie(call.site.module, call.site.source) = *running.place;
  // With gradients on, a checkpoint is making its forward calls again.
  call.is_in_own_backward = running.has_own_backward && !c10::GradMode::is_enabled();
  return true;
}

}  // namespace conform
