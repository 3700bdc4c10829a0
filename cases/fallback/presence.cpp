#include <ATen/core/dispatch/Dispatcher.h>

#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_fallback) {
  if (!c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(device_under_test().key)) {
    probe.absent("no fallback is registered");
  }
  const c10::OperatorHandle example =
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::triu_indices", "");
  probe.expect(example.hasComputedKernelForDispatchKey(device_under_test().key),
               "it serves ATen's operators");
}

}  // namespace conform
