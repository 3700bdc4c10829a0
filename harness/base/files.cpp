#include "harness/base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "harness/base/errors.h"
#include "harness/base/text.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& verb, const fs::path& path, const std::error_code& error) {
  throw HarnessError("cannot " + verb + " " + printable(path.string()) + ": " + error.message());
}

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_file(const fs::path& path, const std::function<void(const Sink&)>& write) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
  std::FILE* const file = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
  if (file == nullptr) {
    return last_error();
  }
  std::error_code error;
  write([&](std::string_view piece) {
    if (!error && std::fwrite(piece.data(), 1, piece.size(), file) != piece.size()) {
      error = last_error();
    }
  });
  // A network file system may report a full disk only now.
  if (std::fclose(file) != 0 && !error) {
    error = last_error();
  }
  return error;
}

}  // namespace

void replace_file(const fs::path& path, const std::function<void(const Sink&)>& write) {
  std::error_code error;
  if (path.has_parent_path() && !fs::create_directories(path.parent_path(), error) && error) {
    fail("create", path.parent_path(), error);
  }
  const fs::path partial = path.parent_path() / ("." + path.filename().string() + ".partial");
  error = write_file(partial, write);
  if (!error) {
    fs::rename(partial, path, error);
  }
  if (error) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    fail("write", path, error);
  }
}

void replace_file(const fs::path& path, std::string_view text) {
  replace_file(path, [&](const Sink& sink) { sink(text); });
}

void remove_file(const fs::path& path) {
  if (std::error_code error; !fs::remove(path, error) && error) {
    fail("remove", path, error);
  }
}

}  // namespace conform
