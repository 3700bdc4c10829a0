
#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_hooks) {
  if (!device_under_test().has_hooks()) {
    probe.absent("no hooks are registered");
  }
  probe.present();
}

}  // namespace conform
