#include "harness/supervisor/jobs.h"

#include <nlohmann/json.hpp>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "harness/base/errors.h"
#include "harness/supervisor/operator_runner.h"

namespace conform {
namespace {

using nlohmann::json;

// Longer than a job takes to give up on a worker that does not die.
constexpr double kSecondsToEnd = 45;
// The jobs keep the deadlines.
constexpr double kForever = std::numeric_limits<double>::infinity();

/// One end of a socket that carries a JSON object on each line. Reading never blocks.
class Line {
 public:
  explicit Line(Descriptor socket) : socket_(std::move(socket)) {}

  int descriptor() const { return socket_.get(); }

  void send(const json& message) {
    if (!write_all(socket_.get(), message.dump(-1, ' ', false, json::error_handler_t::replace) + '\n')) {
      throw_system_error("a process of --jobs has gone");
    }
  }

  std::optional<json> take() {
    std::array<char, 16384> block{};
    size_t end = received_.find('\n');
    while (end == std::string::npos) {
      const ssize_t count = recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
      if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        return std::nullopt;
      }
      if (count <= 0) {
        throw HarnessError("a process of --jobs has gone");
      }
      received_.append(block.data(), static_cast<size_t>(count));
      end = received_.find('\n', received_.size() - static_cast<size_t>(count));
    }
    json message = json::parse(std::string_view(received_).substr(0, end));
    received_.erase(0, end + 1);
    return message;
  }

 private:
  Descriptor socket_;
  std::string received_;
};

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
void serve_job(Line& line, const Plan& plan, const WorkerOptions& options) {
  EventLoop loop([] {});
  WorkerPool pool(
      loop, options, [&](const std::string& text) { line.send({{"notice", text}}); }, /*loaded_once=*/true);
  while (true) {
    std::optional<json> request;
    loop.wait_until(after_seconds(kForever), [&] { return loop.interrupted() || (request = line.take()); },
                    {line.descriptor()});
    loop.throw_if_interrupted();
    if (!request->contains("index")) {
      pool.retire_shared_worker();
      line.send({{"exits", exits_json(pool.exits())}});
      return;
    }
    const Attempt attempt = run_case(pool, plan.at(request->at("index")),
                                     {request->at("capabilities"), request->at("parameters")});
    line.send({{"result", attempt.result},
               {"ran_after", attempt.ran_after},
               {"avoided", attempt.avoided},
               {"exits", exits_json(pool.exits())}});
    pool.check_health(attempt.result);
  }
}

[[noreturn]] void become_job(Descriptor socket, const Plan& plan, const WorkerOptions& options) noexcept {
  try {
    Line line(std::move(socket));
    try {
      serve_job(line, plan, options);
    } catch (const StartFailed& failed) {
      line.send({{"refused", failed.failure.cause}});
    } catch (const std::exception& error) {
      line.send({{"error", error.what()}});
    }
  } catch (...) {
    // It was told to stop, or has no one left to tell.
    _exit(1);
  }
  _exit(0);
}

}  // namespace

struct Jobs::Job {
  Line line;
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
      if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw_system_error("cannot make a socket for --jobs");
      }
      Descriptor near(ends[0]);
      Descriptor far(ends[1]);
      const pid_t pid = fork_job(far.get());
      if (pid == 0) {
        become_job(std::move(far), plan, own);
      }
      jobs_.push_back(std::make_unique<Job>(Job{Line(std::move(near)), pid}));
      std::ranges::rotate(own.devices, own.devices.begin() + (own.devices.empty() ? 0 : 1));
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
      shutdown(job->line.descriptor(), SHUT_RDWR);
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
  job.line.send(
      {{"index", index}, {"capabilities", request.capabilities}, {"parameters", request.more_parameters}});
  job.is_busy = true;
  job.index = index;
}

std::pair<Jobs::Job*, json> Jobs::receive() {
  std::vector<int> descriptors;
  descriptors.reserve(jobs_.size());
  for (const std::unique_ptr<Job>& job : jobs_) {
    descriptors.push_back(job->is_busy ? job->line.descriptor() : -1);
  }
  Job* sender = nullptr;
  std::optional<json> message;
  const auto has_answer = [&](const std::unique_ptr<Job>& job) {
    sender = job.get();
    while (job->is_busy && (message = job->line.take()) && message->contains("notice")) {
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
    job->line.send(json::object());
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
