#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace conform {

struct Launch {
  std::vector<std::string> command;      ///< The first word is the program's path.
  std::vector<std::string> environment;  ///< Whole, as KEY=VALUE.
  bool core_dumps = false;
};

/// Starts a child that leads its own process group and dies with this process. It reads /dev/null, prints to
/// `output`, and inherits no other descriptor and nothing of our signal handling.
pid_t spawn(const Launch& launch, int output);

/// What a program on PATH prints. Empty unless it succeeds in time.
std::string output_of(std::vector<std::string> command, std::chrono::seconds limit);

/// Forks this process. The child, which gets 0, leads its own process group, gets SIGTERM when this process
/// dies, and has no descriptor but the standard ones and `kept`. It must leave through _exit.
pid_t fork_job(int kept);

struct ExitStatus {
  int signal = 0;  ///< Zero when the process exited by itself.
  int code = 0;

  bool clean() const { return signal == 0 && code == 0; }
  /// "SIGSEGV" or "exit code 0".
  std::string text() const;
  /// "died of SIGSEGV" or "left with exit code 1".
  std::string what_happened() const { return (signal != 0 ? "died of " : "left with ") + text(); }
};

/// How a child ended, if it has. It stays a zombie, so no other process can take its id before we signal it.
std::optional<ExitStatus> peek_exit(pid_t child);

/// Collects a child if it has ended, and says whether it is gone.
bool reap(pid_t child);

bool is_child(pid_t pid);
bool is_descendant(pid_t pid);

/// Leaves the standard descriptors open too.
void close_all_but(int kept);

std::vector<pid_t> all_processes();
/// The children of this process, zombies included.
std::vector<pid_t> children();

}  // namespace conform
