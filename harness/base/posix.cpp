#include "harness/base/posix.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>

#include "harness/base/errors.h"
#include "harness/base/fingerprint.h"
#include "harness/base/text.h"

namespace conform {

void throw_system_error(const std::string& what) {
  const int reason = errno;
  throw HarnessError(what + ": " + std::strerror(reason));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    ::close(number_);
  }
}

Descriptor Descriptor::open(const std::filesystem::path& path, int flags) {
  const int number = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (number < 0) {
    throw_system_error("cannot open " + path.string());
  }
  return Descriptor(number);
}

PrivateFolder::PrivateFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const std::filesystem::path base =
      std::filesystem::absolute(chosen != nullptr && *chosen ? chosen : "/tmp");
  std::string pattern = base / "openreg-conform-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) {
    throw_system_error("cannot make a temporary folder in " + base.string() + " (TMPDIR chooses the place)");
  }
  path_ = pattern;
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_start(const std::filesystem::path& path, size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text;
  std::array<char, 4096> block{};
  while (text.size() < limit) {
    const ssize_t count = ::read(file.get(), block.data(), std::min(block.size(), limit - text.size()));
    if (count <= 0) {
      break;
    }
    text.append(block.data(), static_cast<size_t>(count));
  }
  return text;
}

std::string fingerprint_of_files(const std::vector<std::string>& paths) {
  std::set<std::string> contents;
  std::string block(size_t{1} << 20U, '\0');
  for (const std::string& path : std::set(paths.begin(), paths.end())) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) {
      continue;
    }
    std::string blocks;
    for (std::ifstream file(path, std::ios::binary);
         file.read(block.data(), std::ssize(block)).gcount() > 0;) {
      blocks += fingerprint({block.data(), static_cast<size_t>(file.gcount())});
    }
    contents.insert(fingerprint(blocks));
  }
  return fingerprint(join({contents.begin(), contents.end()}, ""));
}

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor, text.data(), text.size());
    if (count < 0 && errno == EAGAIN) {
      // Some CI runners hand out a pipe that does not block.
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (count < 0 && errno != EINTR) {
      return false;
    }
    text.remove_prefix(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  }
  return true;
}

std::string signal_name(int signal) {
  // sigabbrev_np is newer than the C library of many build machines.
  static constexpr std::pair<int, const char*> kNames[] = {
      {SIGHUP, "SIGHUP"},   {SIGINT, "SIGINT"},   {SIGQUIT, "SIGQUIT"}, {SIGILL, "SIGILL"},
      {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
      {SIGKILL, "SIGKILL"}, {SIGUSR1, "SIGUSR1"}, {SIGSEGV, "SIGSEGV"}, {SIGUSR2, "SIGUSR2"},
      {SIGPIPE, "SIGPIPE"}, {SIGALRM, "SIGALRM"}, {SIGTERM, "SIGTERM"}, {SIGXCPU, "SIGXCPU"},
      {SIGXFSZ, "SIGXFSZ"}, {SIGIO, "SIGIO"},     {SIGSYS, "SIGSYS"}};
  for (const auto& [number, name] : kNames) {
    if (number == signal) {
      return name;
    }
  }
  return "signal " + std::to_string(signal);
}

}  // namespace conform
