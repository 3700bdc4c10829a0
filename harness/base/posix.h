#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace conform {

/// Throws HarnessError with `what` and the reason in errno.
[[noreturn]] void throw_system_error(const std::string& what);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// Opens with O_CLOEXEC added. Throws HarnessError.
  static Descriptor open(const std::filesystem::path& path, int flags);

  int get() const { return number_; }

 private:
  int number_;
};

/// A new temporary folder that only this user can enter, removed with its content. It is locked while in use.
class PrivateFolder {
 public:
  /// Removes those that a killed process left behind.
  static void remove_abandoned();

  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

/// At most the first `limit` bytes of a regular file; nothing when it cannot be read.
std::string read_start(const std::filesystem::path& path, size_t limit);

/// Of the contents of these files and of those under these folders, whatever their names and order. Hidden
/// entries, caches and logs in a folder do not count.
std::string fingerprint_of_files(const std::vector<std::string>& paths);

/// Writes all of the text, or returns false with the reason in errno.
bool write_all(int descriptor, std::string_view text);

/// "SIGSEGV", or "signal 41".
std::string signal_name(int signal);

/// Empty when it is not set.
std::string environment_variable(const char* name);

}  // namespace conform
