#include "reference_backend/runtime/device.h"

#include <pthread.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string_view>

namespace openreg::runtime {
namespace {

constexpr std::size_t max_memory_bytes = std::size_t{128} << 30;

std::atomic<bool> initialized{false};
std::atomic<bool> forked{false};
Config active_config;
thread_local int thread_device = 0;

std::optional<std::size_t> parse_number(std::string_view text) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    return std::nullopt;
  }
  return value;
}

int parse_device_count(std::string_view text) {
  const auto count = parse_number(text);
  if (!count || *count > max_devices) {
    throw Error(ErrorCode::bad_configuration, "OPENREG_REFERENCE_DEVICES is '" + std::string(text) +
                                                  "'; expected 0 to " + std::to_string(max_devices));
  }
  return static_cast<int>(*count);
}

std::size_t parse_memory_size(std::string_view text) {
  const std::size_t unit = text.empty() ? std::string_view::npos : std::string_view("KMG").find(text.back());
  const bool has_unit = unit != std::string_view::npos;
  const std::size_t shift = has_unit ? 10 * (unit + 1) : 0;
  const auto number = parse_number(has_unit ? text.substr(0, text.size() - 1) : text);
  if (!number || *number == 0 || *number > (max_memory_bytes >> shift)) {
    throw Error(ErrorCode::bad_configuration, "OPENREG_REFERENCE_MEMORY is '" + std::string(text) +
                                                  "'; expected a size such as 512M, up to 128G");
  }
  return *number << shift;
}

int checked_device_count() {
  return initialized ? active_config.device_count : config_from_environment().device_count;
}

}  // namespace

Config config_from_environment() {
  Config result;
  if (const char* text = std::getenv("OPENREG_REFERENCE_DEVICES")) {
    result.device_count = parse_device_count(text);
  }
  if (const char* text = std::getenv("OPENREG_REFERENCE_MEMORY")) {
    result.memory_bytes = parse_memory_size(text);
  }
  return result;
}

void initialize() {
  // Checked before any lock is taken: a child inherits locks without the threads that held them.
  if (forked) {
    throw Error(ErrorCode::forked,
                "cannot use the device in a forked subprocess, because the parent had already initialized "
                "it; use the 'spawn' start method, or fork before the first use");
  }
  if (initialized) {
    return;
  }
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!initialized) {
    active_config = config_from_environment();
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    initialized = true;
  }
}

bool is_initialized() noexcept { return initialized && !forked; }

bool is_in_bad_fork() noexcept { return forked; }

const Config& config() {
  initialize();
  return active_config;
}

int device_count() noexcept {
  try {
    return checked_device_count();
  } catch (const Error&) {
    return 0;
  }
}

void check_device(int device) {
  const int count = checked_device_count();
  if (device < 0 || device >= count) {
    throw Error(ErrorCode::invalid_device, "invalid device index " + std::to_string(device) +
                                               "; the device count is " + std::to_string(count));
  }
}

int current_device() noexcept { return thread_device; }

void set_device(int device) {
  check_device(device);
  thread_device = device;
}

}  // namespace openreg::runtime
