#include <ATen/Context.h>

#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(has_pinned_memory) {
  c10::Allocator* allocator = nullptr;
  probe.step("asking for the pinned allocator");
  device_under_test().initialize_hooks();
  if (!probe.is_implemented([&] { allocator = device_under_test().hooks().getPinnedMemoryAllocator(); }) ||
      allocator == nullptr) {
    probe.absent("getPinnedMemoryAllocator is not implemented");
  }
  probe.step("allocating from it");
  probe.expect(allocator->allocate(64).get() != nullptr, "it allocates");
}

}  // namespace conform
