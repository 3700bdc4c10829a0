#include <ATen/Context.h>

#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_generators) {
  at::Generator generator;
  probe.step("asking for the default generator");
  if (!probe.is_implemented([&] { generator = at::globalContext().defaultGenerator(probe.device()); })) {
    probe.absent("getDefaultGenerator is not implemented");
  }
  probe.expect(generator.defined(), "there is a default generator");
}

}  // namespace conform
