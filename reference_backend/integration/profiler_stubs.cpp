#include "reference_backend/integration/profiler_stubs.h"

#include <c10/core/DeviceGuard.h>
#include <c10/util/ApproximateClock.h>

#include "reference_backend/integration/guard.h"
#include "reference_backend/runtime/device.h"

namespace openreg::reference {

void ProfilerStubs::record(c10::DeviceIndex* device, Event* event, int64_t* cpu_ns) const {
  const c10::DeviceIndex index = resolve_index(-1);
  if (device != nullptr) {
    *device = index;
  }
  if (cpu_ns != nullptr) {
    *cpu_ns = c10::getTime();
  }
  auto recorded = std::make_shared<runtime::Event>(/*timing=*/true);
  recorded->record(current_stream(device_at(index)));
  *event = std::move(recorded);
}

float ProfilerStubs::elapsed(const Event* start, const Event* end) const {
  const auto& first = *static_cast<const runtime::Event*>(start->get());
  const auto& last = *static_cast<const runtime::Event*>(end->get());
  first.synchronize();
  last.synchronize();
  return static_cast<float>(first.milliseconds_until(last) * 1000);
}

void ProfilerStubs::onEachDevice(std::function<void(int)> action) const {
  for (int index = 0; index < runtime::device_count(); ++index) {
    const c10::DeviceGuard guard(device_at(index));
    action(index);
  }
}

void ProfilerStubs::synchronize() const { runtime::synchronize_device(resolve_index(-1)); }

}  // namespace openreg::reference
