#include "harness/worker/fork_server.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "harness/base/errors.h"
#include "harness/protocol/messages.h"
#include "harness/protocol/protocol.h"
#include "harness/worker/folder.h"

namespace conform {
namespace {

/// Like fork, but the new process is left to the supervisor, which can then wait for it. Some drivers
/// also refuse to start in a process whose parent is a Python.
pid_t fork_orphan() {
  std::array<int, 2> link{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link.data()) != 0) {
    return -1;
  }
  pid_t worker = -1;
  const pid_t between = fork();
  if (between == 0) {
    close(link[0]);
    worker = fork();
    if (worker != 0) {
      if (worker > 0) {
        setpgid(worker, worker);
      }
      _exit(write(link[1], &worker, sizeof worker) == sizeof worker ? 0 : 1);
    }
    // The link closes once the process between has been reaped, and so after the adoption.
    char nothing = 0;
    (void)TEMP_FAILURE_RETRY(read(link[1], &nothing, 1));
    close(link[1]);
    return 0;
  }
  close(link[1]);
  if (between > 0) {
    (void)TEMP_FAILURE_RETRY(read(link[0], &worker, sizeof worker));
    (void)TEMP_FAILURE_RETRY(waitpid(between, nullptr, 0));
  }
  close(link[0]);
  return worker;
}

void enter_folder(const std::filesystem::path& folder, pid_t supervisor) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor) {
    _exit(1);
  }
  const int output = open_private(folder / protocol::kOutput, O_WRONLY);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  close(output);
}

}  // namespace

std::optional<std::filesystem::path> serve_forks(Runtime& runtime, const std::filesystem::path& folder,
                                                 pid_t supervisor) {
  hold_lifeline(folder);
  LineChannel channel = open_channel(folder);
  channel.send(protocol::encode(protocol::Hello{getpid(), runtime.info()}));
  while (const auto request = protocol::decode<protocol::Fork>(channel.receive().value_or(nullptr))) {
    std::fflush(nullptr);
    runtime.before_fork();
    const pid_t worker = fork_orphan();
    const int fork_error = errno;
    runtime.after_fork(worker == 0);
    if (worker < 0) {
      throw HarnessError(std::string("cannot fork a worker: ") + std::strerror(fork_error));
    }
    if (worker == 0) {
      enter_folder(request->folder, supervisor);
      return request->folder;
    }
    channel.send(protocol::encode(protocol::Forked{worker}));
  }
  return std::nullopt;
}

}  // namespace conform
