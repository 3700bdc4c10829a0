#include "harness/supervisor/process/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <random>

#include "harness/supervisor/process/processes.h"

namespace conform {
namespace {

constexpr const char* kVariable = "OPENREG_CONFORM_RUN";
constexpr size_t kLargestEnvironment = size_t{4} << 20U;
constexpr int kMostRounds = 100;
constexpr int kMillisecondsBetweenRounds = 20;

bool kill_marked(const std::string& entry) {
  bool found = false;
  for (const pid_t pid : all_processes()) {
    if (read_start("/proc/" + std::to_string(pid) + "/environ", kLargestEnvironment).find(entry) !=
        std::string::npos) {
      found = kill(pid, SIGKILL) == 0 || found;
    }
  }
  return found;
}

[[noreturn]] void watch(int lifeline, const std::string& entry) {
  // A signal to the supervisor's group or session must miss it.
  setsid();
  close_all_but(lifeline);
  pollfd closed{lifeline, POLLIN, 0};
  while (poll(&closed, 1, -1) < 0) {
  }
  for (int round = 0; round < kMostRounds && kill_marked(entry); ++round) {
    poll(nullptr, 0, kMillisecondsBetweenRounds);
  }
  PrivateFolder::remove_abandoned();
  _exit(0);
}

}  // namespace

Watchdog::Watchdog() {
  const std::string mark = std::to_string(getpid()) + "-" + std::to_string(std::random_device()());
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw_system_error("cannot make a pipe");
  }
  const Descriptor far(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  pid_ = fork();
  if (pid_ < 0) {
    throw_system_error("cannot start a process");
  }
  if (pid_ == 0) {
    watch(far.get(), std::string(kVariable) + "=" + mark + '\0');
  }
  setenv(kVariable, mark.c_str(), 1);
}

Watchdog::~Watchdog() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace conform
