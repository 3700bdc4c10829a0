#pragma once

#include <nlohmann/json_fwd.hpp>
#include <poll.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "harness/base/posix.h"

namespace conform {

/// Carries a JSON object on each line, both ways, over descriptors that do not block.
class LineChannel {
 public:
  /// It holds no more than about `longest` bytes that have not been taken.
  LineChannel(Descriptor input, Descriptor output, size_t longest = SIZE_MAX)
      : input_(std::move(input)), output_(std::move(output)), longest_(longest) {}

  /// Waits until it is written. Throws HarnessError.
  void send(const nlohmann::json& message) const;
  /// Waits for a message from a peer that is trusted. Nothing means that there will be no more.
  std::optional<nlohmann::json> receive();

  // The rest never wait.

  /// `transfer` writes what cannot be written now.
  void queue(const nlohmann::json& message);
  /// Moves the bytes that can move now.
  void transfer();
  /// What to wait for before the next `transfer`.
  std::array<pollfd, 2> interests() const;
  bool has_line() const;
  /// One that is too long comes cut, and so fails to parse.
  std::optional<std::string> take_line();
  bool is_closed() const { return closed_; }
  /// Whether the peer of a pipe has read no byte of the last message queued.
  bool last_is_unread() const;

 private:
  void write_queued();

  Descriptor input_;
  Descriptor output_;
  size_t longest_;
  std::string received_;
  std::string queued_;
  size_t last_size_ = 0;
  bool closed_ = false;
};

}  // namespace conform
