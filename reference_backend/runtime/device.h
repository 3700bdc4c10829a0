// Devices and the life of the runtime. Everything in runtime/ may be called from any thread.
#pragma once

#include <cstddef>

#include "reference_backend/runtime/error.h"

namespace openreg::runtime {

inline constexpr int max_devices = 16;

struct Config {
  int device_count = 2;
  std::size_t memory_bytes = std::size_t{8} << 30;  ///< For each device.
};

/// Reads OPENREG_REFERENCE_DEVICES (0 to 16) and OPENREG_REFERENCE_MEMORY (bytes, or a number with K, M
/// or G). The runtime does so itself until it is initialised, and keeps the answer from then on.
Config config_from_environment();

/// Opens the devices. Calls that need them do this themselves, and repeating it is cheap.
/// Throws in a child that was forked after it.
void initialize();
bool is_initialized() noexcept;
bool is_in_bad_fork() noexcept;

/// The configuration in force. Initialises.
const Config& config();

// None of the following initialises, so a process that only calls them may still fork.

/// 0 if the configuration is invalid; initialize() says why.
int device_count() noexcept;
void check_device(int device);

/// Each thread has its own current device, at first 0.
int current_device() noexcept;
void set_device(int device);

}  // namespace openreg::runtime
