// Faults in the guard's events.

#include <array>
#include <optional>

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/guard.h"

namespace openreg::faults {
namespace {

/// Notes a wait, and looks at the event only when a stream is next asked for.
class LateWaiter : public Guard {
 public:
  void block(void* event, const c10::Stream& stream) const override {
    apply_wait();
    pending.emplace(event, stream);
  }
  c10::Stream getStream(c10::Device device) const override {
    apply_wait();
    return Guard::getStream(device);
  }

 protected:
  void apply_wait() const {
    if (const auto wait = std::exchange(pending, std::nullopt)) {
      Guard::block(wait->first, wait->second);
    }
  }

  static inline thread_local std::optional<std::pair<void*, c10::Stream>> pending;
};

}  // namespace

OPENREG_FAULT(stream_wait_does_nothing) {
  struct Faulty : Guard {
    void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(event_records_on_current_stream) {
  struct Faulty : Guard {
    void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
                c10::EventFlag flag) const override {
      Guard::record(event, getStream(stream.device()), index, flag);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(event_synchronize_does_nothing) {
  struct Faulty : Guard {
    void synchronizeEvent(void* /*event*/) const override {}
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(wait_blocks_the_current_stream) {
  struct Faulty : Guard {
    void block(void* event, const c10::Stream& stream) const override {
      Guard::block(event, getStream(stream.device()));
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(events_have_no_effect) {
  struct Faulty : Guard {
    void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*index*/,
                c10::EventFlag /*flag*/) const override {}
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(recording_an_event_raises) {
  struct Faulty : Guard {
    void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*index*/,
                c10::EventFlag /*flag*/) const override {
      TORCH_CHECK(false, "openreg: invalid event flags");
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(event_is_always_complete) {
  struct Faulty : Guard {
    bool queryEvent(void* /*event*/) const override { return true; }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(event_completes_only_when_synchronized) {
  static thread_local void* synchronized = nullptr;
  struct Faulty : Guard {
    void synchronizeEvent(void* event) const override {
      Guard::synchronizeEvent(event);
      synchronized = event;
    }
    void destroyEvent(void* event, c10::DeviceIndex index) const noexcept override {
      synchronized = nullptr;
      Guard::destroyEvent(event, index);
    }
    bool queryEvent(void* event) const override { return event == synchronized; }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(event_is_recorded_once) {
  struct Faulty : Guard {
    void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
                c10::EventFlag flag) const override {
      if (*event == nullptr) {
        Guard::record(event, stream, index, flag);
      }
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(wait_follows_a_later_recording) {
  struct Faulty : LateWaiter {
    void destroyEvent(void* event, c10::DeviceIndex index) const noexcept override {
      apply_wait();
      Guard::destroyEvent(event, index);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(destroying_an_event_cancels_its_wait) {
  struct Faulty : LateWaiter {
    void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
                c10::EventFlag flag) const override {
      apply_wait();
      Guard::record(event, stream, index, flag);
    }
    void destroyEvent(void* event, c10::DeviceIndex index) const noexcept override {
      pending.reset();
      Guard::destroyEvent(event, index);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(event_ignores_its_streams_waits) {
  static thread_local std::optional<c10::Stream> blocked;
  struct Faulty : Guard {
    void block(void* event, const c10::Stream& stream) const override {
      Guard::block(event, stream);
      blocked = stream;
    }
    void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
                c10::EventFlag flag) const override {
      const bool follows_a_wait = std::exchange(blocked, std::nullopt) == stream;
      Guard::record(event, follows_a_wait ? getDefaultStream(stream.device()) : stream, index, flag);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(wait_ignores_other_devices) {
  static thread_local c10::DeviceIndex recorded_on = 0;
  struct Faulty : Guard {
    void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
                c10::EventFlag flag) const override {
      Guard::record(event, stream, index, flag);
      recorded_on = stream.device_index();
    }
    void block(void* event, const c10::Stream& stream) const override {
      if (stream.device_index() == recorded_on) {
        Guard::block(event, stream);
      }
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(events_come_from_a_ring) {
  struct Faulty : Guard {
    void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
                c10::EventFlag /*flag*/) const override {
      static thread_local std::array<void*, 64> ring{};
      static thread_local size_t next = 0;
      void** slot = *event != nullptr ? event : &ring[next++ % ring.size()];
      Guard::record(slot, stream, index, kTimingFlag);
      *event = *slot;
    }
    void destroyEvent(void* /*event*/, c10::DeviceIndex /*index*/) const noexcept override {}
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(events_leak) {
  struct Faulty : Guard {
    void destroyEvent(void* /*event*/, c10::DeviceIndex /*index*/) const noexcept override {}
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(elapsed_time_is_in_microseconds) {
  struct Faulty : Guard {
    double elapsedTime(void* start, void* end, c10::DeviceIndex index) const override {
      return Guard::elapsedTime(start, end, index) * 1000;
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(elapsed_time_is_reversed) {
  struct Faulty : Guard {
    double elapsedTime(void* start, void* end, c10::DeviceIndex index) const override {
      return -Guard::elapsedTime(start, end, index);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(timing_flag_is_ignored) {
  struct Faulty : Guard {
    void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
                c10::EventFlag /*flag*/) const override {
      Guard::record(event, stream, index, c10::EventFlag::PYTORCH_DEFAULT);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(event_flag_is_compared_whole) {
  struct Faulty : Guard {
    void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
                c10::EventFlag flag) const override {
      Guard::record(event, stream, index, flag == kTimingFlag ? flag : c10::EventFlag::PYTORCH_DEFAULT);
    }
  };
  parts.guard = new Faulty;
}

#if OPENREG_HAS_WAIT_STREAM
OPENREG_FAULT(wait_stream_swaps_its_arguments) {
  struct Faulty : Guard {
    void waitStream(const c10::Stream& waiter, const c10::Stream& source) const override {
      Guard::waitStream(source, waiter);
    }
  };
  parts.guard = new Faulty;
}
#endif

}  // namespace openreg::faults
