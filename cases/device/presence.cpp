#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_second_device) {
  const std::vector<c10::Device> devices = probe.devices();
  if (devices.size() < 2) {
    probe.absent("the run has one device");
  }
  probe.present();
}

}  // namespace conform
