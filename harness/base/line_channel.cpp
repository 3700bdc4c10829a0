#include "harness/base/line_channel.h"

#include <nlohmann/json.hpp>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>

#include "harness/base/text.h"

namespace conform {

void LineChannel::send(const nlohmann::json& message) const {
  if (!write_all(output_.get(), dump_json(message) + '\n')) {
    throw_system_error("another process of the run has gone");
  }
}

std::optional<nlohmann::json> LineChannel::receive() {
  for (transfer(); !has_line() && !closed_; transfer()) {
    std::array<pollfd, 2> wanted = interests();
    poll(wanted.data(), wanted.size(), -1);
  }
  const std::optional<std::string> line = take_line();
  return line ? std::optional(nlohmann::json::parse(*line)) : std::nullopt;
}

void LineChannel::queue(const nlohmann::json& message) {
  const std::string line = dump_json(message) + '\n';
  queued_ += line;
  last_size_ = line.size();
  write_queued();
}

void LineChannel::write_queued() {
  if (!queued_.empty()) {
    queued_.erase(0, std::max<ssize_t>(write(output_.get(), queued_.data(), queued_.size()), 0));
  }
}

void LineChannel::transfer() {
  write_queued();
  std::array<char, 16384> block;
  for (ssize_t count = std::ssize(block); count == std::ssize(block) && received_.size() < longest_;) {
    count = read(input_.get(), block.data(), block.size());
    received_.append(block.data(), std::max<ssize_t>(count, 0));
    closed_ = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
  }
}

std::array<pollfd, 2> LineChannel::interests() const {
  return {{{received_.size() < longest_ ? input_.get() : -1, POLLIN, 0},
           {queued_.empty() ? -1 : output_.get(), POLLOUT, 0}}};
}

bool LineChannel::has_line() const {
  return received_.find('\n') != std::string::npos || received_.size() >= longest_;
}

std::optional<std::string> LineChannel::take_line() {
  if (!has_line()) {
    return std::nullopt;
  }
  std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  return line;
}

bool LineChannel::last_is_unread() const {
  int waiting = 0;
  ioctl(output_.get(), FIONREAD, &waiting);
  return last_size_ > 0 && static_cast<size_t>(waiting) + queued_.size() >= last_size_;
}

}  // namespace conform
