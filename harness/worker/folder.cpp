#include "harness/worker/folder.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "harness/base/errors.h"
#include "harness/base/posix.h"
#include "harness/base/text.h"
#include "harness/protocol/protocol.h"

namespace conform {

int open_private(const std::filesystem::path& path, int flags) {
  // Opening a FIFO whose other end has gone would block for ever.
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    throw_system_error("cannot open " + path.string());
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

LineChannel open_channel(const std::filesystem::path& folder) {
  return {Descriptor::open(folder / protocol::kRequests, O_RDONLY | O_NONBLOCK),
          Descriptor::open(folder / protocol::kAnswers, O_WRONLY | O_NONBLOCK)};
}

}  // namespace conform
