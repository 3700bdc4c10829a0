#include "harness/supervisor/process/processes.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "harness/base/posix.h"

namespace conform {
namespace {

/// The entries of a folder of /proc that are numbers.
std::vector<int> numbered_entries(const char* folder) {
  std::vector<int> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const long number = std::strtol(entry->path().filename().c_str(), nullptr, 10);
    if (number > 0) {
      numbers.push_back(static_cast<int>(number));
    }
  }
  return numbers;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) {
    std::signal(number, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

// This process has one thread, so its child may allocate before exec.
[[noreturn]] void become(const Launch& launch, int output, pid_t supervisor) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor) {
    _exit(127);
  }
  reset_signals();
  rlimit core{};
  if (!launch.core_dumps && getrlimit(RLIMIT_CORE, &core) == 0) {
    core.rlim_cur = 0;
    setrlimit(RLIMIT_CORE, &core);
  }
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  close_all_but(STDERR_FILENO);
  const char* program = launch.command.front().c_str();
  execvpe(program, c_strings(launch.command).data(), c_strings(launch.environment).data());
  dprintf(STDERR_FILENO, "cannot start %s: %s\n", program, std::strerror(errno));
  _exit(127);
}

pid_t parent_of(pid_t pid) {
  // "pid (name) state parent ...", where the name may hold anything.
  const std::string status = read_start("/proc/" + std::to_string(pid) + "/stat", 512);
  const size_t name_end = status.rfind(')');
  if (name_end == std::string::npos || name_end + 4 >= status.size()) {
    return 0;
  }
  return static_cast<pid_t>(std::strtol(status.c_str() + name_end + 4, nullptr, 10));
}

bool query_child(pid_t pid, siginfo_t& info) {
  return pid > 0 && waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

}  // namespace

void close_all_but(int kept) {
  for (const int descriptor : numbered_entries("/proc/self/fd")) {
    if (descriptor > STDERR_FILENO && descriptor != kept) {
      close(descriptor);
    }
  }
}

std::vector<pid_t> all_processes() { return numbered_entries("/proc"); }

pid_t spawn(const Launch& launch, int output) {
  const pid_t supervisor = getpid();
  const pid_t child = fork();
  if (child < 0) {
    throw_system_error("cannot start " + launch.command.front());
  }
  if (child == 0) {
    become(launch, output, supervisor);
  }
  // Both sides set the group, so it exists whichever runs first.
  setpgid(child, child);
  return child;
}

std::string output_of(std::vector<std::string> command, std::chrono::seconds limit) {
  const Descriptor output(memfd_create("output", MFD_CLOEXEC));
  const pid_t child = spawn({.command = std::move(command)}, output.get());
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!peek_exit(child) && std::chrono::steady_clock::now() < deadline) {
    poll(nullptr, 0, 2);
  }
  kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  return status == 0 ? read_start("/proc/self/fd/" + std::to_string(output.get()), size_t{1} << 20U) : "";
}

pid_t fork_job(int kept) {
  const pid_t supervisor = getpid();
  const pid_t child = fork();
  if (child < 0) {
    throw_system_error("cannot start a process for --jobs");
  }
  if (child == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != supervisor) {
      _exit(127);
    }
    close_all_but(kept);
  }
  return child;
}

std::string ExitStatus::text() const {
  return signal != 0 ? signal_name(signal) : "exit code " + std::to_string(code);
}

std::optional<ExitStatus> peek_exit(pid_t child) {
  siginfo_t info{};
  if (!query_child(child, info) || info.si_pid == 0) {
    return std::nullopt;
  }
  if (info.si_code == CLD_EXITED) {
    return ExitStatus{.code = info.si_status};
  }
  return ExitStatus{.signal = info.si_status};
}

bool reap(pid_t child) { return waitpid(child, nullptr, WNOHANG | __WALL) != 0; }

bool is_child(pid_t pid) {
  siginfo_t info{};
  return query_child(pid, info);
}

bool is_descendant(pid_t pid) {
  const pid_t self = getpid();
  while (pid > 1) {
    pid = parent_of(pid);
    if (pid == self) {
      return true;
    }
  }
  return false;
}

std::vector<pid_t> children() {
  // Not every kernel has /proc/PID/task/TID/children.
  std::vector<pid_t> found = all_processes();
  std::erase_if(found, [](pid_t pid) { return !is_child(pid); });
  return found;
}

}  // namespace conform
