// The CPU is what every result is compared with.

#include "harness/device/oracle.h"

#include "harness/base/text.h"
#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(cpu_kernels_kept) {
  const Oracle& oracle = *probe.backend().oracle();
  const std::set<std::string>& kernels = oracle.replaced_kernels();
  const std::set<std::string>& settings = oracle.changed_settings();
  probe.expect(
      kernels.empty(), "PyTorch's own kernels still serve the CPU",
      "loading the backend replaced the CPU's kernel of " + join({kernels.begin(), kernels.end()}, ", "));
  probe.expect(settings.empty(), "PyTorch's global settings are as they were",
               "loading the backend changed " + join({settings.begin(), settings.end()}, ", "));
}

}  // namespace conform
