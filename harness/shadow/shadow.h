#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "harness/device/runtime.h"

/// Checks the calls of the running program against the other side, in every thread. One at a time.
namespace conform {

struct ProgramPlace {
  std::string module;
  std::string source;
  int64_t step = 0;
  bool is_setup = false;  ///< The program is making a module, or loading weights or data.
};

/// What only the interpreter can do.
struct Interpreter {
  Runtime& runtime;
  /// Asked in the thread that makes a call.
  std::function<ProgramPlace()> locate;
  std::function<bool()> knows_this_thread;
  /// Runs the action without the interpreter's lock, whether or not this thread holds it.
  std::function<void(const std::function<void()>&)> unlocked;
  /// Has the step page and the stack in the folder tell of this process.
  std::function<void()> capture_crashes;
};

/// Loads the backend that the folder's settings name, and begins. False when it did not load, which the log
/// then explains. Throws HarnessError.
bool start_shadow(const std::filesystem::path& folder, Interpreter interpreter);

/// `raised` is what ended the program, if anything did. `note` may be empty.
void stop_shadow(const std::optional<Raised>& raised, const std::string& note);

/// For the child of a fork. It is checked only if no other process has had a call to check.
void continue_shadow_in_child();

}  // namespace conform
