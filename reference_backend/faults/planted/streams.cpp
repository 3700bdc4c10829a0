#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/guard.h"

namespace openreg::faults {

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

OPENREG_FAULT(synchronize_waits_for_current_stream) {
  struct Faulty : Guard {
    void synchronizeStream(const c10::Stream& stream) const override {
      Guard::synchronizeStream(getStream(stream.device()));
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

}  // namespace openreg::faults
