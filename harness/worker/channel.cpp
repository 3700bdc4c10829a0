#include "harness/worker/channel.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "harness/base/errors.h"
#include "harness/protocol/protocol.h"

namespace conform {

int open_private(const std::filesystem::path& path, int flags) {
  // Opening a FIFO whose other end has gone would block for ever.
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    throw HarnessError("cannot open " + path.string() + ": " + std::strerror(errno));
  }
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) & ~O_NONBLOCK);
  return descriptor;
}

void hold_lifeline(const std::filesystem::path& folder) {
  static int lifeline = -1;
  if (lifeline >= 0) {
    close(lifeline);
  }
  lifeline = open_private(folder / protocol::kLifeline, O_RDONLY);
  fcntl(lifeline, F_SETOWN, -getpgrp());
  fcntl(lifeline, F_SETSIG, SIGKILL);
  fcntl(lifeline, F_SETFL, O_ASYNC | O_NONBLOCK);
}

Channel::Channel(const std::filesystem::path& folder)
    : requests_(open_private(folder / protocol::kRequests, O_RDONLY)),
      answers_(open_private(folder / protocol::kAnswers, O_WRONLY)) {}

Channel::~Channel() {
  close(requests_);
  close(answers_);
}

std::optional<nlohmann::json> Channel::receive() {
  size_t end = 0;
  while ((end = unread_.find('\n')) == std::string::npos) {
    std::array<char, 16384> block;
    const ssize_t count = read(requests_, block.data(), block.size());
    if (count > 0) {
      unread_.append(block.data(), count);
    } else if (count == 0 || errno != EINTR) {
      return std::nullopt;
    }
  }
  nlohmann::json message = nlohmann::json::parse(std::string_view(unread_).substr(0, end));
  unread_.erase(0, end + 1);
  return message;
}

void Channel::send(const nlohmann::json& message) const {
  const std::string line = message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
  for (size_t sent = 0; sent < line.size();) {
    const ssize_t count = write(answers_, line.data() + sent, line.size() - sent);
    if (count >= 0) {
      sent += count;
    } else if (errno != EINTR) {
      throw HarnessError(std::string("cannot answer the supervisor: ") + std::strerror(errno));
    }
  }
}

}  // namespace conform
