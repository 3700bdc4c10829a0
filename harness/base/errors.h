#pragma once

#include <stdexcept>

namespace conform {

/// Bad usage or a bad file. The message names the cause and the place; the program exits with 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The harness cannot go on, or a probe misused it. Never the backend's fault; the run is incomplete.
struct HarnessError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace conform
