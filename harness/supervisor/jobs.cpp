#include "harness/supervisor/jobs.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/supervisor/operator_runner.h"

namespace conform {
namespace {

using nlohmann::json;

// Longer than a job takes to give up on a worker that does not die.
constexpr double kSecondsToEnd = 45;
// The jobs keep the deadlines.
constexpr double kForever = std::numeric_limits<double>::infinity();

LineChannel channel_on(Descriptor socket) {
  Descriptor output(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
  return {std::move(socket), std::move(output)};
}

/// It never waits.
std::optional<json> take(LineChannel& channel) {
  channel.transfer();
  const std::optional<std::string> line = channel.take_line();
  if (!line && channel.is_closed()) {
    throw HarnessError("a process of --jobs has gone");
  }
  return line ? std::optional(json::parse(*line)) : std::nullopt;
}

int descriptor_of(const LineChannel& channel) { return channel.interests().front().fd; }

json exits_json(const ExitRecord& exits) {
  json message = {{"seen", exits.seen}, {"orderly", exits.orderly}};
  if (const std::optional<BadExit>& bad = exits.bad) {
    message["bad"] = {{"outcome", bad->lost.outcome},
                      {"evidence", bad->lost.evidence},
                      {"message", bad->message},
                      {"cases", bad->cases ? json(*bad->cases) : json()}};
  }
  return message;
}

ExitRecord exits_in(const json& message) {
  ExitRecord exits{.seen = message.at("seen"), .orderly = message.at("orderly")};
  if (const auto found = message.find("bad"); found != message.end()) {
    BadExit& bad = exits.bad.emplace();
    found->at("outcome").get_to(bad.lost.outcome);
    found->at("evidence").get_to(bad.lost.evidence);
    found->at("message").get_to(bad.message);
    if (!found->at("cases").is_null()) {
      found->at("cases").get_to(bad.cases.emplace());
    }
  }
  return exits;
}

/// Serves requests until one asks it to retire.
void serve_job(LineChannel& channel, const Plan& plan, const WorkerOptions& options) {
  EventLoop loop([] {});
  WorkerPool pool(
      loop, options, [&](const std::string& text) { channel.send({{"notice", text}}); },
      /*loaded_once=*/true);
  while (true) {
    std::optional<json> request;
    loop.wait_until(after_seconds(kForever), [&] { return loop.interrupted() || (request = take(channel)); },
                    {descriptor_of(channel)});
    loop.throw_if_interrupted();
    if (!request->contains("index")) {
      pool.retire_shared_worker();
      channel.send({{"exits", exits_json(pool.exits())}});
      return;
    }
    const Attempt attempt =
        run_case(pool, plan.at(request->at("index")),
                 {.capabilities = request->at("capabilities"), .search = request->at("search")});
    channel.send({{"result", attempt.result},
                  {"ran_after", attempt.ran_after},
                  {"avoided", attempt.avoided},
                  {"exits", exits_json(pool.exits())}});
    pool.check_health(attempt.result);
  }
}

[[noreturn]] void become_job(Descriptor socket, const Plan& plan, const WorkerOptions& options) noexcept {
  try {
    LineChannel channel = channel_on(std::move(socket));
    try {
      serve_job(channel, plan, options);
    } catch (const StartFailed& failed) {
      channel.send({{"refused", failed.failure.cause}});
    } catch (const std::exception& error) {
      channel.send({{"error", error.what()}});
    }
  } catch (...) {
    // It was told to stop, or has no one left to tell.
    _exit(1);
  }
  _exit(0);
}

}  // namespace

struct Jobs::Job {
  LineChannel channel;
  pid_t pid = 0;
  bool is_busy = false;
  size_t index = 0;
  ExitRecord exits;
};

Jobs::Jobs(EventLoop& loop, const Plan& plan, const WorkerOptions& options, size_t count,
           WorkerPool::Notice notice)
    : loop_(loop), notice_(std::move(notice)) {
  WorkerOptions own = options;
  try {
    while (jobs_.size() < count) {
      std::array<int, 2> ends{};
      if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw_system_error("cannot make a socket for --jobs");
      }
      Descriptor near(ends[0]);
      Descriptor far(ends[1]);
      const pid_t pid = fork_job(far.get());
      if (pid == 0) {
        become_job(std::move(far), plan, own);
      }
      jobs_.push_back(std::make_unique<Job>(Job{channel_on(std::move(near)), pid}));
      std::ranges::rotate(own.backend.devices,
                          own.backend.devices.begin() + (own.backend.devices.empty() ? 0 : 1));
    }
  } catch (...) {
    end_all();
    throw;
  }
}

Jobs::~Jobs() { end_all(); }

void Jobs::end_all() noexcept {
  try {
    for (const std::unique_ptr<Job>& job : jobs_) {
      // A job that is in the middle of an answer must not wait for a reader.
      shutdown(descriptor_of(job->channel), SHUT_RDWR);
      kill(job->pid, SIGTERM);
    }
    loop_.wait_until(after_seconds(kSecondsToEnd), [&] {
      std::erase_if(jobs_, [](const std::unique_ptr<Job>& job) { return reap(job->pid); });
      return jobs_.empty();
    });
    loop_.end_strays();
  } catch (const std::exception&) {
    // Waiting failed. Each job has its signal, and ends its own workers.
    return;
  }
}

size_t Jobs::idle() const {
  return std::ranges::count_if(jobs_, [](const std::unique_ptr<Job>& job) { return !job->is_busy; });
}

void Jobs::start(size_t index, const CaseRequest& request) {
  Job& job = **std::ranges::find_if(jobs_, [](const std::unique_ptr<Job>& other) { return !other->is_busy; });
  job.channel.send({{"index", index}, {"capabilities", request.capabilities}, {"search", request.search}});
  job.is_busy = true;
  job.index = index;
}

std::pair<Jobs::Job*, json> Jobs::receive() {
  std::vector<int> descriptors;
  descriptors.reserve(jobs_.size());
  for (const std::unique_ptr<Job>& job : jobs_) {
    descriptors.push_back(job->is_busy ? descriptor_of(job->channel) : -1);
  }
  Job* sender = nullptr;
  std::optional<json> message;
  const auto has_answer = [&](const std::unique_ptr<Job>& job) {
    sender = job.get();
    while (job->is_busy && (message = take(job->channel)) && message->contains("notice")) {
      notice_(message->at("notice"));
    }
    return message.has_value();
  };
  loop_.wait_until(
      after_seconds(kForever), [&] { return loop_.interrupted() || std::ranges::any_of(jobs_, has_answer); },
      descriptors);
  if (!message) {
    loop_.throw_if_interrupted();
  }
  if (message->contains("refused")) {
    const std::string cause = message->at("refused");
    throw StartFailed{.failure = {.cause = cause + " (--jobs needs a device that admits several processes)"}};
  }
  if (message->contains("error")) {
    throw HarnessError(message->at("error").get<std::string>());
  }
  sender->is_busy = false;
  sender->exits = exits_in(message->at("exits"));
  return {sender, std::move(*message)};
}

std::pair<size_t, Attempt> Jobs::wait() {
  const auto [job, message] = receive();
  return {job->index, {message.at("result"), message.at("ran_after"), message.at("avoided")}};
}

void Jobs::retire() {
  for (const std::unique_ptr<Job>& job : jobs_) {
    job->channel.send(json::object());
    job->is_busy = true;
  }
  while (!all_idle()) {
    receive();
  }
}

ExitRecord Jobs::exits() const {
  ExitRecord all;
  for (const std::unique_ptr<Job>& job : jobs_) {
    all.add(job->exits);
  }
  return all;
}

}  // namespace conform
