#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>

#include "harness/device/unsupported.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

/// The pointwise operators of one tensor for which the backend has no kernel, by name.
std::vector<c10::OperatorHandle> left_to_the_fallback() {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  const c10::DispatchKey key = device_under_test().key;
  std::vector<c10::OperatorHandle> found;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = name.overload_name.empty() ? dispatcher.findSchema(name) : std::nullopt;
    const auto out = op ? dispatcher.findSchema({name.name, "out"}) : std::nullopt;
    if (out && name.getNamespace() == "aten" && op->hasTag(at::Tag::pointwise) &&
        op->schema().arguments().size() == 1 && op->hasKernelForDispatchKey(c10::DispatchKey::CPU) &&
        !op->hasKernelForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd) &&
        out->hasKernelForDispatchKey(c10::DispatchKey::CPU) && !op->hasKernelForDispatchKey(key) &&
        !out->hasKernelForDispatchKey(key)) {
      found.push_back(*op);
    }
  }
  std::ranges::sort(found, {}, [](const c10::OperatorHandle& op) { return op.operator_name().name; });
  return found;
}

}  // namespace

CONFORM_PROBE(has_fallback) {
  if (!c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(device_under_test().key)) {
    probe.absent("no fallback is registered");
  }
  const at::Tensor input = probe.upload(probe.host_small({4}));
  bool is_refusing = false;
  for (const c10::OperatorHandle& op : left_to_the_fallback()) {
    probe.step(op.operator_name().name);
    torch::jit::Stack stack{input};
    const std::optional<Raised> raised = probe.attempt([&] { op.callBoxed(stack); });
    // A fallback that breaks is there too, and the cases that rest on it will say so.
    if (!raised || !missing_operator(*raised)) {
      probe.present();
    }
    is_refusing = true;
  }
  if (is_refusing) {
    probe.absent("the fallback only refuses");
  }
  probe.present();
}

}  // namespace conform
