// Loaded beside a backend, it makes every orderly exit a crash.

#include <cstdio>
#include <cstdlib>

namespace {

struct DriverSession {
  ~DriverSession() {
    std::fputs("the driver was unloaded first\n", stderr);
    std::abort();
  }
};

const DriverSession session;

}  // namespace
