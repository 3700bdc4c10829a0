#include "harness/base/posix.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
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
namespace {

namespace fs = std::filesystem;

// The pytest plugin names and locks its folder in the same way.
constexpr std::string_view kFolderPrefix = "openreg-conform-run-";

fs::path temporary_folder() {
  const std::string chosen = environment_variable("TMPDIR");
  return fs::absolute(chosen.empty() ? "/tmp" : chosen);
}

Descriptor open_folder(const fs::path& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void add_files_under(const fs::path& folder, std::set<std::string>& files) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const std::string name = lower_case(entry->path().filename().string());
    std::error_code ignored;
    const bool is_cache = entry->is_directory(ignored) && name.find("cache") != std::string::npos;
    if (name.starts_with('.') || name.ends_with(".log") || is_cache) {
      entry.disable_recursion_pending();
    } else {
      files.insert(entry->path());
    }
  }
}

}  // namespace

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
  // Another run may remove it as abandoned before it is locked.
  for (std::error_code ignored; !fs::exists(path_, ignored);) {
    std::string pattern = temporary_folder() / (std::string(kFolderPrefix) + "XXXXXX");
    if (::mkdtemp(pattern.data()) == nullptr) {
      throw_system_error("cannot make a temporary folder in " + temporary_folder().string() +
                         " (TMPDIR chooses the place)");
    }
    path_ = pattern;
    lock_ = open_folder(path_);
    flock(lock_.get(), LOCK_SH);
  }
}

void PrivateFolder::remove_abandoned() {
  std::error_code error;
  for (fs::directory_iterator entry(temporary_folder(), error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with(kFolderPrefix)) {
      const Descriptor folder = open_folder(entry->path());
      struct stat status{};
      if (std::error_code ignored; fstat(folder.get(), &status) == 0 && status.st_uid == geteuid() &&
                                   flock(folder.get(), LOCK_EX | LOCK_NB) == 0) {
        fs::remove_all(entry->path(), ignored);
      }
    }
  }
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
  std::set<std::string> files(paths.begin(), paths.end());
  for (const std::string& path : paths) {
    add_files_under(path, files);
  }
  for (const std::string& path : files) {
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

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace conform
