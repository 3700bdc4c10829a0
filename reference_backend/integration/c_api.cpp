#include "reference_backend/integration/c_api.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "reference_backend/integration/hooks.h"
#include "reference_backend/integration/parts.h"
#include "reference_backend/runtime/device.h"

using openreg::reference::installed;

int openreg_device_count() noexcept {
  const auto* guard = installed().guard;
  return guard != nullptr ? guard->deviceCount() : 0;
}

int openreg_current_device() noexcept {
  const auto* guard = installed().guard;
  return guard != nullptr ? guard->getDevice().index() : 0;
}

bool openreg_is_initialized() noexcept { return openreg::runtime::is_initialized(); }

bool openreg_is_in_bad_fork() noexcept { return openreg::runtime::is_in_bad_fork(); }

const char* openreg_initialize() noexcept {
  thread_local std::string reason;
  try {
    openreg::reference::lazy_init();
    return nullptr;
  } catch (const std::exception& error) {
    reason = error.what();
    return reason.c_str();
  }
}
