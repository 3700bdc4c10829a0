#include "harness/probe/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <iterator>

#include "harness/base/errors.h"
#include "harness/base/posix.h"
#include "harness/base/text.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

constexpr int kLookEveryMilliseconds = 100;
constexpr int kIdleLooksUntilStuck = 100;
constexpr size_t kLongestAnswer = 1000;

/// The CPU time of a process that only sleeps; empty for one that is at work.
std::string idle_mark(pid_t pid) {
  constexpr size_t kUserTime = 11;
  std::string mark;
  std::error_code ignored;
  for (const auto& task : fs::directory_iterator("/proc/" + std::to_string(pid) + "/task", ignored)) {
    const std::string status = read_start(task.path() / "stat", 1024);
    const std::vector<std::string> fields =
        split(status.substr(status.rfind(' ', status.rfind(')') + 1) + 1), ' ');
    if (fields.size() <= kUserTime + 1 || fields[0] != "S" ||
        !read_start(task.path() / "children", 1).empty()) {
      return "";
    }
    mark += fields[kUserTime] + " " + fields[kUserTime + 1] + " ";
  }
  return mark;
}

[[noreturn]] void answer(Runtime& runtime, const std::function<bool()>& is_right, int pipe) {
  std::string text;
  try {
    use_one_cpu_thread();
    text = is_right() ? "+" : "-";
  } catch (...) {
    text = "!" + runtime.current_exception().text().substr(0, kLongestAnswer - 1);
  }
  _exit(write(pipe, text.data(), text.size()) < 0 ? 1 : 0);
}

/// False when the child is stuck.
bool await(pid_t child, int pipe) {
  std::string previous;
  for (int idle_looks = 0; idle_looks < kIdleLooksUntilStuck;) {
    pollfd readable = {.fd = pipe, .events = POLLIN, .revents = 0};
    if (poll(&readable, 1, kLookEveryMilliseconds) > 0) {
      return true;
    }
    std::string mark = idle_mark(child);
    idle_looks = !mark.empty() && mark == previous ? idle_looks + 1 : 0;
    previous = std::move(mark);
  }
  return false;
}

ChildEnd interpret(const std::string& text, int status) {
  using enum ChildEnd::Kind;
  if (text.empty()) {
    return {died, WIFSIGNALED(status) ? std::string("the child died: ") + strsignal(WTERMSIG(status))
                                      : "the child exited with code " + std::to_string(WEXITSTATUS(status))};
  }
  if (text.front() == '!') {
    return {raised, "the child raised " + text.substr(1)};
  }
  return text == "+" ? ChildEnd{right, "the child's result was right"}
                     : ChildEnd{wrong, "the child's result was wrong"};
}

}  // namespace

ChildEnd run_in_child(Runtime& runtime, const std::function<bool()>& is_right) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw_system_error("cannot make a pipe");
  }
  runtime.before_fork();
  const pid_t child = fork();
  runtime.after_fork(child == 0);
  if (child == 0) {
    answer(runtime, is_right, ends[1]);
  }
  close(ends[1]);
  if (child < 0) {
    close(ends[0]);
    throw HarnessError("cannot fork");
  }

  const bool answered = await(child, ends[0]);
  std::string text(kLongestAnswer, '\0');
  if (answered) {
    text.resize(std::max<ssize_t>(read(ends[0], text.data(), text.size()), 0));
  } else {
    kill(child, SIGKILL);
  }
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return answered ? interpret(text, status)
                  : ChildEnd{ChildEnd::Kind::stuck, "the child blocked, and did nothing for ten seconds"};
}

}  // namespace conform
