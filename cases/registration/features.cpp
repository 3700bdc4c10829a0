// Capabilities that show in what the backend has registered.

#include <ATen/core/dispatch/Dispatcher.h>

#include "harness/device/torch_compat.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

void require(Probe& probe, bool is_there, const std::string& what) {
  if (!is_there) {
    probe.absent("the backend registers no " + what);
  }
}

/// PyTorch registers a few kernels of its own under these keys.
bool has_own_kernels(c10::DispatchKey functionality) {
  const c10::DispatchKey key = device_under_test().key_for(functionality);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  return dispatcher.hasBackendFallbackForDispatchKey(key) ||
         std::ranges::any_of(dispatcher.getRegistrationsForDispatchKey(key),
                             [](const c10::OperatorName& name) { return name.name.starts_with("aten::"); });
}

}  // namespace

CONFORM_PROBE(detects_graph_capture) {
  require(probe, has_graph_capture(), "graph capture");
  probe.present();
}

CONFORM_PROBE(detects_sparse) {
  require(probe, has_own_kernels(c10::DispatchKey::Sparse) || has_own_kernels(c10::DispatchKey::SparseCsr),
          "kernels for sparse tensors");
  probe.present();
}

CONFORM_PROBE(detects_nested) {
  require(probe, has_own_kernels(c10::DispatchKey::NestedTensor), "kernels for strided nested tensors");
  probe.skip(SkipKind::unchecked,
             "detected, not checked: no case runs the kernels for strided nested tensors");
}

}  // namespace conform
