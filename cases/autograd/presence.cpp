#include <ATen/Context.h>

#include "harness/device/unsupported.h"
#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_autograd) {
  probe.step("hasPrimaryContext");
  const std::optional<Raised> raised =
      probe.attempt([&] { device_under_test().hooks().hasPrimaryContext(probe.device().index()); });
  if (raised && says_unimplemented(*raised)) {
    probe.absent("hasPrimaryContext is not implemented");
  }
  probe.expect(!raised, "hasPrimaryContext answers", raised ? raised->text() : "");
}

}  // namespace conform
