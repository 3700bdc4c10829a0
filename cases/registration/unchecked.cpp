// Capabilities that are found, so that a report does not leave them out, and that no case looks into.

#include <ATen/core/dispatch/Dispatcher.h>

#include "harness/device/torch_compat.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

[[noreturn]] void conclude(Probe& probe, bool is_there, const std::string& what) {
  if (!is_there) {
    probe.absent("the backend registers no " + what);
  }
  probe.skip(SkipKind::unchecked, "detected, not checked: no case runs the backend's " + what);
}

/// PyTorch registers a few kernels of its own under these keys.
bool has_own_kernels(c10::DispatchKey key) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  return dispatcher.hasBackendFallbackForDispatchKey(key) ||
         std::ranges::any_of(dispatcher.getRegistrationsForDispatchKey(key),
                             [](const c10::OperatorName& name) { return name.name.starts_with("aten::"); });
}

}  // namespace

CONFORM_PROBE(detects_graph_capture) { conclude(probe, has_graph_capture(), "graph capture"); }

CONFORM_PROBE(detects_sparse) {
  conclude(probe,
           has_own_kernels(device_under_test().key_for(c10::DispatchKey::Sparse)) ||
               has_own_kernels(device_under_test().key_for(c10::DispatchKey::SparseCsr)),
           "kernels for sparse tensors");
}

CONFORM_PROBE(detects_nested) {
  conclude(probe, has_own_kernels(device_under_test().key_for(c10::DispatchKey::NestedTensor)),
           "kernels for nested tensors");
}

}  // namespace conform
