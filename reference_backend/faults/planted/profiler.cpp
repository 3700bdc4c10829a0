#include <c10/util/ApproximateClock.h>
#include <c10/util/ThreadLocalDebugInfo.h>

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/profiler_stubs.h"
#include "reference_backend/runtime/device.h"
#include "reference_backend/runtime/trace.h"

namespace openreg::faults {
namespace {

using runtime::Activity;
using Activities = std::vector<Activity>;

template <int Numerator, int Denominator>
struct ScaledStubs : ProfilerStubs {
  float elapsed(const Event* start, const Event* end) const override {
    return ProfilerStubs::elapsed(start, end) * Numerator / Denominator;
  }
};

/// `Edit` is a lambda that captures nothing.
template <typename Edit>
void edit_each_activity(Parts& parts, Edit /*edit*/) {
  parts.stop_tracing = [] {
    Activities activities = runtime::stop_tracing();
    std::ranges::for_each(activities, Edit());
    return activities;
  };
}

}  // namespace

OPENREG_FAULT(stubs_measure_nothing) { parts.profiler_stubs = new ScaledStubs<0, 1>; }

OPENREG_FAULT(stubs_answer_in_milliseconds) { parts.profiler_stubs = new ScaledStubs<1, 1000>; }

OPENREG_FAULT(stubs_answer_in_nanoseconds) { parts.profiler_stubs = new ScaledStubs<1000, 1>; }

OPENREG_FAULT(stubs_read_the_host_clock) {
  struct Faulty : ProfilerStubs {
    void record(c10::DeviceIndex* /*device*/, Event* event, int64_t* /*cpu_ns*/) const override {
      *event = std::make_shared<int64_t>(c10::getTime());
    }
    float elapsed(const Event* start, const Event* end) const override {
      return static_cast<float>(*static_cast<int64_t*>(end->get()) - *static_cast<int64_t*>(start->get())) /
             1000;
    }
  };
  parts.profiler_stubs = new Faulty;
}

OPENREG_FAULT(stubs_make_the_first_device_current) {
  struct Faulty : ProfilerStubs {
    void record(c10::DeviceIndex* device, Event* event, int64_t* cpu_ns) const override {
      runtime::set_device(0);
      ProfilerStubs::record(device, event, cpu_ns);
    }
  };
  parts.profiler_stubs = new Faulty;
}

OPENREG_FAULT(trace_has_no_device_activity) {
  parts.stop_tracing = [] {
    runtime::stop_tracing();
    return Activities();
  };
}

OPENREG_FAULT(trace_counts_from_boot) {
  edit_each_activity(parts, [](Activity& activity) {
    const int64_t boot = c10::getTime() - c10::getTime(/*allow_monotonic=*/true);
    activity.started -= boot;
    activity.ended -= boot;
  });
}

OPENREG_FAULT(trace_durations_are_microseconds) {
  edit_each_activity(parts, [](Activity& activity) {
    activity.ended = activity.started + ((activity.ended - activity.started) / 1000) + 1;
  });
}

OPENREG_FAULT(trace_ends_before_it_starts) {
  edit_each_activity(parts, [](Activity& activity) { std::swap(activity.started, activity.ended); });
}

OPENREG_FAULT(trace_has_no_correlation) {
  edit_each_activity(parts, [](Activity& activity) { activity.correlation = 0; });
}

OPENREG_FAULT(trace_credits_the_next_operator) {
  edit_each_activity(parts, [](Activity& activity) { ++activity.correlation; });
}

OPENREG_FAULT(trace_puts_all_on_the_first_device) {
  edit_each_activity(parts, [](Activity& activity) { activity.stream.device = 0; });
}

OPENREG_FAULT(trace_keeps_earlier_activity) {
  parts.stop_tracing = [] {
    static Activities all;
    std::ranges::copy(runtime::stop_tracing(), std::back_inserter(all));
    return all;
  };
}

OPENREG_FAULT(trace_works_only_once) {
  parts.stop_tracing = [] {
    static bool used = false;
    const Activities activities = runtime::stop_tracing();
    return std::exchange(used, true) ? Activities() : activities;
  };
}

OPENREG_FAULT(profiler_hears_of_each_block_twice) {
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      c10::DataPtr block = Allocator::allocate(bytes);
      c10::reportMemoryUsageToProfiler(block.get(), static_cast<int64_t>(bytes), bytes, bytes,
                                       block.device());
      return block;
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(profiler_hears_of_no_free) {
  struct Faulty : Allocator {
    c10::DeleterFnPtr raw_deleter() const override {
      return [](void* pointer) {
        const c10::DebugInfoGuard unprofiled(std::make_shared<c10::ThreadLocalDebugInfo>());
        free_device_block(pointer);
      };
    }
  };
  parts.allocator = new Faulty;
}

}  // namespace openreg::faults
