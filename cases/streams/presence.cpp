#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_device_synchronize) {
  const c10::Device current = probe.guard().getDevice();
  probe.step("synchronizeDevice");
  if (!probe.is_implemented([&] { probe.guard().synchronizeDevice(probe.device().index()); })) {
    probe.absent("synchronizeDevice is not implemented");
  }
  probe.expect_equal(probe.guard().getDevice(), current, "the current device");
}

}  // namespace conform
