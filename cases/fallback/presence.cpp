#include <ATen/core/dispatch/Dispatcher.h>

#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_fallback) {
  if (!c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(device_under_test().key)) {
    probe.absent("no fallback is registered");
  }
  probe.present();
}

}  // namespace conform
