// Faults in the guard's streams.

#include <array>
#include <atomic>

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/runtime/device.h"

namespace openreg::faults {

OPENREG_FAULT(synchronize_waits_for_current_stream) {
  struct Faulty : Guard {
    void synchronizeStream(const c10::Stream& stream) const override {
      Guard::synchronizeStream(getStream(stream.device()));
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(stream_is_always_busy) {
  struct Faulty : Guard {
    bool queryStream(const c10::Stream& /*stream*/) const override { return false; }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(exchange_stream_returns_the_new_one) {
  struct Faulty : Guard {
    c10::Stream exchangeStream(c10::Stream stream) const override {
      Guard::exchangeStream(stream);
      return stream;
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(stream_is_always_idle) {
  struct Faulty : Guard {
    bool queryStream(const c10::Stream& /*stream*/) const override { return true; }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(streams_and_events_are_placeholders) {
  struct Faulty : Guard {
    c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
      return getDefaultStream(device);
    }
    bool queryStream(const c10::Stream& /*stream*/) const override { return true; }
    void synchronizeStream(const c10::Stream& /*stream*/) const override {}
    void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*index*/,
                c10::EventFlag /*flag*/) const override {}
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(stream_synchronize_raises) {
  struct Faulty : Guard {
    void synchronizeStream(const c10::Stream& stream) const override {
      TORCH_CHECK(stream.id() != 0, "openreg: invalid stream handle");
      Guard::synchronizeStream(stream);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(device_synchronize_raises) {
  struct Faulty : Guard {
    void synchronizeDevice(c10::DeviceIndex /*index*/) const override {
      TORCH_CHECK(false, "openreg: invalid context");
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(device_synchronize_waits_for_one_stream) {
  struct Faulty : Guard {
    void synchronizeDevice(c10::DeviceIndex index) const override {
      synchronizeStream(getStream(device_at(index)));
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(device_synchronize_ignores_the_index) {
  struct Faulty : Guard {
    void synchronizeDevice(c10::DeviceIndex /*index*/) const override { Guard::synchronizeDevice(-1); }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(new_stream_is_of_another_type) {
  struct Faulty : Guard {
    c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
      return c10::Stream(c10::Stream::UNSAFE, c10::Device(c10::kCUDA, device.index()), 1);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(new_stream_is_on_the_current_device) {
  struct Faulty : Guard {
    c10::Stream getNewStream(c10::Device /*device*/, int priority) const override {
      return Guard::getNewStream(getDevice(), priority);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(pooled_stream_is_on_device_zero) {
  struct Faulty : Guard {
    c10::Stream getStreamFromGlobalPool(c10::Device /*device*/, bool high_priority) const override {
      return Guard::getStreamFromGlobalPool(device_at(0), high_priority);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(default_stream_is_the_current_one) {
  struct Faulty : Guard {
    c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(current_stream_is_global) {
  static std::array<std::atomic<int>, runtime::max_devices> ids;
  struct Faulty : Guard {
    c10::Stream getStream(c10::Device device) const override {
      const c10::DeviceIndex index = resolve_index(device.index());
      return to_torch({index, ids[index]});
    }
    c10::Stream exchangeStream(c10::Stream stream) const override {
      const runtime::Stream next = to_runtime(stream);
      return to_torch({next.device, ids[next.device].exchange(next.id)});
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(exchange_stream_reads_the_current_device) {
  struct Faulty : Guard {
    c10::Stream exchangeStream(c10::Stream stream) const override {
      const c10::Stream previous = getStream(getDevice());
      Guard::exchangeStream(stream);
      return previous;
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(streams_run_out) {
  struct Faulty : Guard {
    c10::Stream getNewStream(c10::Device device, int priority) const override {
      static std::atomic<int> made;
      TORCH_CHECK(++made <= 256, "openreg: too many streams");
      return Guard::getNewStream(device, priority);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(stream_priority_is_refused) {
  struct Faulty : Guard {
    c10::Stream getNewStream(c10::Device device, int priority) const override {
      TORCH_CHECK(priority == 0 || priority == -1, "openreg: invalid priority");
      return Guard::getNewStream(device, priority);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(streams_are_set_up_by_other_calls) {
  static std::atomic<bool> is_set_up;
  struct SettingUp : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      is_set_up = true;
      return Allocator::allocate(bytes);
    }
  };
  parts.allocator = new SettingUp;
  struct Faulty : Guard {
    c10::Stream getNewStream(c10::Device device, int priority) const override {
      is_set_up = true;
      return Guard::getNewStream(device, priority);
    }
    void synchronizeStream(const c10::Stream& stream) const override {
      TORCH_CHECK(is_set_up, "openreg: the table of streams is empty");
      Guard::synchronizeStream(stream);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(stream_of_missing_device_is_made_up) {
  struct Faulty : Guard {
    c10::Stream getStream(c10::Device device) const override {
      return device.index() < deviceCount() ? Guard::getStream(device)
                                            : c10::Stream(c10::Stream::DEFAULT, device);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(native_handle_is_the_current_streams) {
  struct Faulty : Guard {
#if OPENREG_HAS_STREAM_NATIVE_HANDLE
    void* getStreamNativeHandle(c10::Stream stream) const override {
      return Guard::getStreamNativeHandle(getStream(stream.device()));
    }
#endif
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(current_stream_is_that_of_the_current_device) {
  struct Faulty : Guard {
    c10::Stream getStream(c10::Device /*device*/) const override { return Guard::getStream(getDevice()); }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(default_stream_is_that_of_the_current_device) {
  struct Faulty : Guard {
    c10::Stream getDefaultStream(c10::Device /*device*/) const override {
      return Guard::getDefaultStream(getDevice());
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(streams_of_other_devices_are_always_busy) {
  struct Faulty : Guard {
    bool queryStream(const c10::Stream& stream) const override {
      return stream.device() == getDevice() && Guard::queryStream(stream);
    }
  };
  parts.guard = new Faulty;
}

}  // namespace openreg::faults
