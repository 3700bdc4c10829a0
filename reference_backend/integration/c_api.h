// What the Python device module needs beyond torch.accelerator. It is plain C, called through ctypes,
// so the library does not depend on Python. No function here throws.
#pragma once

extern "C" {

/// Does not initialise the device.
int openreg_device_count() noexcept;

/// Does not initialise the device.
int openreg_current_device() noexcept;

bool openreg_is_initialized() noexcept;
bool openreg_is_in_bad_fork() noexcept;

/// Null on success; otherwise the reason, valid until the thread's next call.
const char* openreg_initialize() noexcept;
}
