#include "harness/supervisor/process/child_process.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cstdio>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/protocol/protocol.h"
#include "harness/results/error_words.h"
#include "harness/supervisor/diagnosis/stack.h"

namespace conform {
namespace {

constexpr double kMostDeadlinesOfProbe = 20;
constexpr double kSecondsAfterTerm = 1;
constexpr double kSecondsForStacks = 1.5;
constexpr double kSecondsBetweenStacks = 0.1;

std::string seconds_text(double seconds) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%g s", seconds);
  return text.data();
}

}  // namespace

void blame(Result& result, const ProcessLost& lost, const std::string& when) {
  result.outcome = lost.outcome;
  result.skip = SkipKind::none;
  result.message = "the worker " + lost.what + when;
  result.evidence = lost.evidence;
}

ProcessLost at_exit(ProcessLost lost) {
  if (lost.evidence.step.empty()) {
    lost.evidence.step = "exit of the process";
  }
  return lost;
}

ChildProcess::~ChildProcess() {
  try {
    end();
  } catch (const std::exception&) {
    // Waiting failed. The lifeline closes with the set of pipes, and that kills the host.
    loop_.forget(pipes_);
  }
}

void ChildProcess::spawn(Launch launch, const std::string& mode, bool wrapped) {
  launch.command.insert(launch.command.end(), {mode, pipes_.folder().string(), std::to_string(getpid())});
  wrapped_ = wrapped;
  adopt(conform::spawn(launch, pipes_.open_output().get()));
}

void ChildProcess::adopt(pid_t child) {
  child_ = child;
  status_.reset();
  loop_.watch(pipes_, child);
}

void ChildProcess::note_own_id(pid_t claimed) {
  if (wrapped_ && is_descendant(claimed)) {
    own_id_ = claimed;
  }
}

bool ChildProcess::exited() {
  if (status_) {
    return true;
  }
  status_ = peek_exit(child_);
  if (!status_ || !status_->clean() || !wrapped_) {
    return status_.has_value();
  }
  // A launcher such as setsid leaves at once, and the host falls to us.
  pid_t heir = own_id_;
  if (!answered_) {
    const std::vector<pid_t> strays = loop_.strays();
    heir = strays.empty() ? 0 : strays.front();
  }
  if (heir != child_ && is_child(heir)) {
    reap(child_);
    adopt(heir);
    return exited();
  }
  return true;
}

double ChildProcess::seconds_left(double seconds, Clock::time_point start) const {
  const protocol::StepPage page = pipes_.step_page();
  const Clock::time_point began{Clock::duration(page.began)};
  // An operator case has only so many calls, but a probe may take steps for ever.
  const bool has_overrun =
      page.side == protocol::Side::none && seconds_since(start) > kMostDeadlinesOfProbe * seconds;
  return has_overrun || began < start || began > Clock::now() ? 0 : seconds - seconds_since(began);
}

std::string ChildProcess::next_line(double seconds) {
  std::optional<std::string> line;
  const auto has_ended = [&] {
    line = pipes_.messages().take_line();
    return line || loop_.interrupted() || exited();
  };
  const Clock::time_point start = Clock::now();
  bool in_time = false;
  double left = seconds;
  while (left > 0 && !in_time) {
    in_time = loop_.wait_until(after_seconds(left), has_ended);
    left = seconds_left(seconds, start);
  }
  loop_.throw_if_interrupted();
  if (!in_time) {
    lose_to_deadline("answer", seconds);
  }
  if (!line) {
    // It may have answered just before it died.
    pipes_.transfer();
    line = pipes_.messages().take_line();
  }
  if (!line) {
    lose_to_exit();
  }
  answered_ = true;
  return *line;
}

void ChildProcess::await_clean_exit(double seconds) {
  const bool in_time =
      loop_.wait_until(after_seconds(seconds), [&] { return loop_.interrupted() || exited(); });
  loop_.throw_if_interrupted();
  if (!in_time) {
    lose_to_deadline("end", seconds);
  }
  if (!status_->clean()) {
    lose_to_exit();
  }
  end();
}

void ChildProcess::reject(const std::string& answer) {
  ProcessLost lost{.what = "sent something that is not the answer it owed"};
  lost.evidence.step = pipes_.step();
  lost.evidence.found = one_line(answer.substr(0, 1000), 200);
  lost.evidence.hint =
      "something in the process wrote to a descriptor that it does not own, or a fork ran on";
  lose(std::move(lost));
}

void ChildProcess::lose_to_exit() {
  ProcessLost lost;
  lost.what = status_->what_happened();
  lost.evidence.signal = status_->text();
  lost.evidence.step = pipes_.step();
  lost.in_progress = pipes_.program_in_progress();
  if (status_->signal == SIGKILL) {
    lost.evidence.hint = "the harness did not send this signal; the kernel does when memory runs out";
  }
  lose(std::move(lost));
}

void ChildProcess::lose_to_deadline(const std::string& awaited, double seconds) {
  ProcessLost lost{.outcome = Outcome::timeout};
  lost.what = "did not " + awaited + " within " + seconds_text(seconds);
  // Read before the signal, which may wake the call that hangs.
  lost.evidence.step = pipes_.step();
  lost.request_unread = pipes_.messages().last_is_unread();
  lost.in_progress = pipes_.program_in_progress();
  request_stacks();
  lose(std::move(lost));
}

void ChildProcess::lose(ProcessLost lost) {
  end();
  if (lost.outcome == Outcome::timeout) {
    lost.evidence.signal = status_ ? status_->text() : signal_name(SIGKILL);
  } else {
    lost.request_unread = pipes_.messages().last_is_unread();
  }
  lost.evidence.step = printable(lost.evidence.step);
  lost.evidence.stack = readable_stack(pipes_.stack());
  if (lost.evidence.signal == "SIGSEGV" && lost.evidence.stack.starts_with(protocol::kDeepStack)) {
    lost.what += kInRecursion;
    lost.evidence.hint = "a kernel calls an operator that comes back to it; the stack shows the cycle";
  }
  lost.evidence.output = printable(pipes_.output());
  throw lost;
}

void ChildProcess::request_stacks() {
  const pid_t target = wrapped_ ? own_id_ : child_;
  // Before its first answer a host has no handler, and the signal would kill it.
  if (!answered_ || !is_descendant(target)) {
    return;
  }
  size_t written = pipes_.stack().size();
  const size_t before = written;
  kill(target, protocol::stack_signal());
  kill(target, SIGCONT);
  const Clock::time_point deadline = after_seconds(kSecondsForStacks);
  while (Clock::now() < deadline) {
    if (loop_.wait_until(after_seconds(kSecondsBetweenStacks), [&] { return exited(); })) {
      return;
    }
    const size_t earlier = std::exchange(written, pipes_.stack().size());
    if (written > before && written == earlier) {
      return;
    }
  }
}

void ChildProcess::signal_all(int signal) const {
  if (own_id_ != child_ && is_descendant(own_id_)) {
    kill(own_id_, signal);
  }
  kill(-child_, signal);
  // The child may have left its group.
  if (getpgid(child_) != child_) {
    kill(child_, signal);
  }
}

void ChildProcess::end() {
  if (child_ == 0) {
    return;
  }
  if (!exited()) {
    signal_all(SIGTERM);
    loop_.wait_until(after_seconds(kSecondsAfterTerm), [&] { return exited(); });
  }
  signal_all(SIGKILL);
  pipes_.cut_lifeline();
  child_ = 0;
  loop_.forget(pipes_);
  loop_.end_strays();
  pipes_.transfer();
}

}  // namespace conform
