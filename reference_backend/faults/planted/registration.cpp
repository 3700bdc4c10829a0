#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/hooks.h"

namespace openreg::faults {

OPENREG_FAULT(as_strided_is_left_to_the_fallback) { parts.kernels.as_strided = nullptr; }

OPENREG_FAULT(guard_reports_another_type) {
  struct Faulty : Guard {
    c10::DeviceType type() const override { return c10::kCUDA; }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(device_count_changes_after_use) {
  struct Faulty : Guard {
    c10::DeviceIndex deviceCount() const noexcept override {
      static bool asked = false;
      return std::exchange(asked, true) ? c10::DeviceIndex{1} : Guard::deviceCount();
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(hooks_say_unavailable) {
  struct Faulty : Hooks {
    bool isAvailable() const override { return false; }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(hooks_always_see_device_zero) {
  struct Faulty : Hooks {
    c10::DeviceIndex getCurrentDevice() const override { return 0; }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(only_device_zero_has_a_context) {
  struct Faulty : Hooks {
    bool hasPrimaryContext(c10::DeviceIndex index) const override { return index == 0; }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(name_has_a_digit) { parts.name = "openreg2"; }

}  // namespace openreg::faults
