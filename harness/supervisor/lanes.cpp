#include "harness/supervisor/lanes.h"

#include <nlohmann/json.hpp>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "harness/model/errors.h"
#include "harness/supervisor/operator_runner.h"

namespace conform {
namespace {

using nlohmann::json;

// Longer than a lane takes to give up on a worker that does not die.
constexpr double kSecondsToEnd = 45;
// The lanes keep the deadlines.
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
void serve_lane(Line& line, const Plan& plan, const WorkerOptions& options) {
  EventLoop loop([] {});
  CaseRunner runner(
      loop, options, [&](const std::string& text) { line.send({{"notice", text}}); }, /*loaded_once=*/true);
  while (true) {
    std::optional<json> request;
    loop.wait_until(after_seconds(kForever), [&] { return loop.interrupted() || (request = line.take()); },
                    {line.descriptor()});
    loop.throw_if_interrupted();
    if (!request->contains("index")) {
      runner.retire_shared_worker();
      line.send({{"exits", exits_json(runner.exits())}});
      return;
    }
    const Attempt attempt = run_case(runner, plan.at(request->at("index")),
                                     {request->at("capabilities"), request->at("parameters")});
    line.send({{"result", attempt.result},
               {"ran_after", attempt.ran_after},
               {"avoided", attempt.avoided},
               {"exits", exits_json(runner.exits())}});
    runner.check_health(attempt.result);
  }
}

[[noreturn]] void become_lane(Descriptor socket, const Plan& plan, const WorkerOptions& options) noexcept {
  try {
    Line line(std::move(socket));
    try {
      serve_lane(line, plan, options);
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

struct Lanes::Lane {
  Line line;
  pid_t pid = 0;
  bool is_busy = false;
  size_t index = 0;
  ExitRecord exits;
};

Lanes::Lanes(EventLoop& loop, const Plan& plan, const WorkerOptions& options, size_t count,
             CaseRunner::Notice notice)
    : loop_(loop), notice_(std::move(notice)) {
  WorkerOptions own = options;
  try {
    while (lanes_.size() < count) {
      std::array<int, 2> ends{};
      if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw_system_error("cannot make a socket for --jobs");
      }
      Descriptor near(ends[0]);
      Descriptor far(ends[1]);
      const pid_t pid = fork_deputy(far.get());
      if (pid == 0) {
        become_lane(std::move(far), plan, own);
      }
      lanes_.push_back(std::make_unique<Lane>(Lane{Line(std::move(near)), pid}));
      std::ranges::rotate(own.devices, own.devices.begin() + (own.devices.empty() ? 0 : 1));
    }
  } catch (...) {
    end_all();
    throw;
  }
}

Lanes::~Lanes() { end_all(); }

void Lanes::end_all() noexcept {
  try {
    for (const std::unique_ptr<Lane>& lane : lanes_) {
      // A lane that is in the middle of an answer must not wait for a reader.
      shutdown(lane->line.descriptor(), SHUT_RDWR);
      kill(lane->pid, SIGTERM);
    }
    loop_.wait_until(after_seconds(kSecondsToEnd), [&] {
      std::erase_if(lanes_, [](const std::unique_ptr<Lane>& lane) { return reap(lane->pid); });
      return lanes_.empty();
    });
    loop_.end_strays();
  } catch (const std::exception&) {
    // Waiting failed. Each lane has its signal, and ends its own workers.
    return;
  }
}

size_t Lanes::idle() const {
  return std::ranges::count_if(lanes_, [](const std::unique_ptr<Lane>& lane) { return !lane->is_busy; });
}

void Lanes::start(size_t index, const Briefing& briefing) {
  Lane& lane =
      **std::ranges::find_if(lanes_, [](const std::unique_ptr<Lane>& other) { return !other->is_busy; });
  lane.line.send(
      {{"index", index}, {"capabilities", briefing.capabilities}, {"parameters", briefing.more_parameters}});
  lane.is_busy = true;
  lane.index = index;
}

std::pair<Lanes::Lane*, json> Lanes::receive() {
  std::vector<int> descriptors;
  descriptors.reserve(lanes_.size());
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    descriptors.push_back(lane->is_busy ? lane->line.descriptor() : -1);
  }
  Lane* sender = nullptr;
  std::optional<json> message;
  const auto has_answer = [&](const std::unique_ptr<Lane>& lane) {
    sender = lane.get();
    while (lane->is_busy && (message = lane->line.take()) && message->contains("notice")) {
      notice_(message->at("notice"));
    }
    return message.has_value();
  };
  loop_.wait_until(
      after_seconds(kForever), [&] { return loop_.interrupted() || std::ranges::any_of(lanes_, has_answer); },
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

std::pair<size_t, Attempt> Lanes::wait() {
  const auto [lane, message] = receive();
  return {lane->index, {message.at("result"), message.at("ran_after"), message.at("avoided")}};
}

void Lanes::retire() {
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    lane->line.send(json::object());
    lane->is_busy = true;
  }
  while (!all_idle()) {
    receive();
  }
}

ExitRecord Lanes::exits() const {
  ExitRecord all;
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    all.add(lane->exits);
  }
  return all;
}

}  // namespace conform
