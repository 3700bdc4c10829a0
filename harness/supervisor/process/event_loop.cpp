#include "harness/supervisor/process/event_loop.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "harness/supervisor/process/processes.h"

namespace conform {
namespace {

constexpr std::chrono::milliseconds kHeartbeat{200};
// A process that is stuck in a driver does not die even of SIGKILL.
constexpr double kSecondsToDie = 20;

Descriptor capture_signals() {
  sigset_t captured;
  sigemptyset(&captured);
  sigaddset(&captured, SIGCHLD);
  sigaddset(&captured, SIGINT);
  sigaddset(&captured, SIGTERM);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  // nohup must keep its meaning.
  if (hangup.sa_handler != SIG_IGN) {
    sigaddset(&captured, SIGHUP);
  }
  sigprocmask(SIG_BLOCK, &captured, nullptr);
  // If it came ignored, the kernel would discard the exit statuses.
  std::signal(SIGCHLD, SIG_DFL);
  Descriptor signals(signalfd(-1, &captured, SFD_NONBLOCK | SFD_CLOEXEC));
  if (signals.get() < 0) {
    throw_system_error("cannot watch for signals");
  }
  return signals;
}

}  // namespace

Clock::time_point after_seconds(double seconds) {
  constexpr double kForever = 1e9;
  const std::chrono::duration<double> span(std::min(seconds, kForever));
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(span);
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

EventLoop::EventLoop(std::function<void()> heartbeat)
    : heartbeat_(std::move(heartbeat)), signals_(capture_signals()) {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    throw_system_error("cannot become the reaper of the workers");
  }
  for (const pid_t child : children()) {
    spared_.insert(child);
  }
}

bool EventLoop::wait_until(Clock::time_point deadline, const std::function<bool()>& done,
                           const std::vector<int>& descriptors) {
  bool late = false;
  while (!done()) {
    if (late) {
      return false;
    }
    late = Clock::now() >= deadline;
    serve(deadline, descriptors);
  }
  return true;
}

void EventLoop::serve(Clock::time_point deadline, const std::vector<int>& descriptors) {
  std::vector<pollfd> interests{{signals_.get(), POLLIN, 0}};
  for (const auto& [pipes, pid] : children_) {
    const auto wanted = pipes->interests();
    interests.insert(interests.end(), wanted.begin(), wanted.end());
  }
  for (const int descriptor : descriptors) {
    interests.push_back({descriptor, POLLIN, 0});
  }
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  const auto wait = std::clamp(left, std::chrono::milliseconds::zero(), kHeartbeat);
  if (poll(interests.data(), interests.size(), static_cast<int>(wait.count())) < 0 && errno != EINTR) {
    throw_system_error("cannot wait for the workers");
  }
  if (interests.front().revents != 0) {
    read_signals();
  }
  for (const auto& [pipes, pid] : children_) {
    pipes->transfer();
  }
  heartbeat_();
}

void EventLoop::read_signals() {
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof info) > 0) {
    if (info.ssi_signo != SIGCHLD && interrupt_ == 0) {
      interrupt_ = static_cast<int>(info.ssi_signo);
    }
  }
}

void EventLoop::throw_if_interrupted() const {
  if (interrupted()) {
    throw Interrupted{interrupt_};
  }
}

std::vector<pid_t> EventLoop::strays() const {
  std::vector<pid_t> found = children();
  std::erase_if(found, [&](pid_t child) {
    return spared_.contains(child) ||
           std::ranges::any_of(children_, [&](const auto& host) { return host.second == child; });
  });
  return found;
}

void EventLoop::end_strays() {
  const Clock::time_point deadline = after_seconds(kSecondsToDie);
  for (std::vector<pid_t> left = strays(); !left.empty(); left = strays()) {
    for (const pid_t child : left) {
      kill(-child, SIGKILL);
      kill(child, SIGKILL);
    }
    wait_until(deadline, [&] {
      std::erase_if(left, reap);
      return left.empty();
    });
    if (Clock::now() >= deadline) {
      spared_.insert(left.begin(), left.end());
      return;
    }
  }
}

}  // namespace conform
