#include "reference_backend/runtime/device.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdlib>
#include <thread>

#include "reference_backend/runtime/memory.h"
#include "tests/runtime/support.h"

namespace openreg::runtime::test {
namespace {

void set_test_environment() {
  setenv("OPENREG_REFERENCE_DEVICES", "3", 1);
  setenv("OPENREG_REFERENCE_MEMORY", "64M", 1);
}

// Before any test, since the first use fixes the configuration.
[[maybe_unused]] const bool configured = (set_test_environment(), true);

Config config_with(const char* variable, const char* value) {
  struct Restore {
    ~Restore() { set_test_environment(); }
  } const restore;
  setenv(variable, value, 1);
  return config_from_environment();
}

TEST_CASE("the environment sets the device count and the memory size") {
  CHECK(device_count() == 3);
  CHECK(memory_info(2).total == 64U << 20);
  CHECK(config_with("OPENREG_REFERENCE_DEVICES", "0").device_count == 0);
  CHECK(config_with("OPENREG_REFERENCE_MEMORY", "4096").memory_bytes == 4096);
  CHECK(config_with("OPENREG_REFERENCE_MEMORY", "3K").memory_bytes == 3072);
  CHECK(config_with("OPENREG_REFERENCE_MEMORY", "5G").memory_bytes == std::size_t{5} << 30);
}

TEST_CASE("a bad setting is refused by name") {
  using Catch::Matchers::ContainsSubstring;
  for (const char* value : {"", "two", "-1", "17", "2 "}) {
    CHECK_THROWS_WITH(config_with("OPENREG_REFERENCE_DEVICES", value),
                      ContainsSubstring("OPENREG_REFERENCE_DEVICES"));
  }
  for (const char* value : {"", "0", "G", "1T", "1.5G", "129G", "99999999999999999999999"}) {
    CHECK_THROWS_WITH(config_with("OPENREG_REFERENCE_MEMORY", value),
                      ContainsSubstring("OPENREG_REFERENCE_MEMORY"));
  }
}

TEST_CASE("each thread has its own current device") {
  set_device(2);
  int seen = -1;
  std::thread([&] { seen = current_device(); }).join();
  CHECK(seen == 0);
  CHECK(error_of([] { set_device(3); }) == ErrorCode::invalid_device);
  CHECK(error_of([] { set_device(-1); }) == ErrorCode::invalid_device);
  CHECK(current_device() == 2);
  set_device(0);
}

TEST_CASE("a child forked after initialisation gets an error, and the parent goes on") {
  initialize();
  CHECK(run_in_child([] {
          const bool refused = error_of([] { synchronize({0, 0}); }) == ErrorCode::forked &&
                               error_of([] { device_malloc(0, 8); }) == ErrorCode::forked &&
                               error_of([] { pinned_malloc(8); }) == ErrorCode::forked;
          return refused && is_in_bad_fork() && !is_initialized() && device_count() == 3 ? 0 : 1;
        }) == 0);
  CHECK_FALSE(is_in_bad_fork());
  CHECK_NOTHROW(synchronize({0, 0}));
}

}  // namespace
}  // namespace openreg::runtime::test
