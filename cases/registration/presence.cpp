#include <ATen/Context.h>

#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_hooks) {
  if (!device_under_test().has_hooks()) {
    probe.absent("no hooks are registered");
  }
  probe.expect(!probe.attempt([] { device_under_test().hooks(); }), "ATen finds the registered hooks");
}

}  // namespace conform
