#include <ATen/Context.h>

#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_hooks) {
  if (!at::isPrivateUse1HooksRegistered()) {
    probe.absent("no hooks are registered");
  }
  const at::AcceleratorHooksInterface* found =
      &at::globalContext().getAcceleratorHooksInterface(c10::kPrivateUse1);
  probe.expect(found == &at::detail::getPrivateUse1Hooks(), "ATen finds the registered hooks");
}

}  // namespace conform
