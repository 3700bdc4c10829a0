#include "cli/commands/output_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/supervisor/journal.h"
#include "reports/reports.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& folder, const std::string& reason) {
  throw InputError("cannot write to the folder " + folder.string() + ": " + reason +
                   "\nChoose another with --out.");
}

}  // namespace

OutputFolder::OutputFolder(fs::path path) : path_(std::move(path)) {
  std::error_code ignored;
  if (fs::is_directory(path_, ignored)) {
    take();
    return;
  }
  // At once, since recording the samples may come before `create`.
  fs::path existing = fs::absolute(path_, ignored);
  while (existing.has_relative_path() && !fs::exists(existing, ignored)) {
    existing = existing.parent_path();
  }
  if (access((existing / ".").c_str(), W_OK | X_OK) != 0) {
    refuse(path_, std::strerror(errno));
  }
}

fs::path OutputFolder::journal() const { return path_ / kJournalFile; }

void OutputFolder::take() {
  if (access(path_.c_str(), R_OK | W_OK | X_OK) != 0) {
    refuse(path_, std::strerror(errno));
  }
  lock_ = Descriptor::open(path_, O_RDONLY);
  bool locked = flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
  if (!locked && errno != EWOULDBLOCK) {
    // NFS locks only what is open for writing. A file system with no locks at all goes without.
    lock_ = Descriptor::open(path_ / ".lock", O_RDWR | O_CREAT);
    locked = flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
  }
  if (!locked && errno == EWOULDBLOCK) {
    refuse(path_, "another openreg-conform is using it");
  }
}

void OutputFolder::clear_reports() const {
  if (lock_.get() >= 0) {
    remove_reports(path_);
  }
}

void OutputFolder::clear() const {
  clear_reports();
  if (std::error_code ignored; lock_.get() >= 0) {
    fs::remove(journal(), ignored);
    fs::remove(previous_report(), ignored);
  }
}

void OutputFolder::create() {
  if (lock_.get() >= 0) {
    return;
  }
  if (std::error_code error; !fs::create_directories(path_, error) && error) {
    refuse(path_, error.message());
  }
  take();
}

void clear_reports_of(const std::vector<std::string>& words) {
  const auto has = [&](const std::string& flag) {
    return std::ranges::any_of(
        words, [&](const std::string& word) { return word == flag || word.starts_with(flag + "="); });
  };
  if (words.empty() ||
      (words.front() != "run" && words.front() != "shadow" && !words.front().starts_with('-')) ||
      !(has("--backend") || has("--device-type") || has("--config"))) {
    return;
  }
  std::string folder = kDefaultOutputFolder;
  for (size_t index = 0; index < words.size() && words[index] != "--"; ++index) {
    if (words[index] == "--out") {
      folder = index + 1 < words.size() ? words[index + 1] : "";
    } else if (words[index].starts_with("--out=")) {
      folder = words[index].substr(words[index].find('=') + 1);
    }
  }
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored)) {
    return;
  }
  try {
    const OutputFolder output(folder);
    if (has("--rerun-failed")) {
      fs::rename(output.path() / kReportFile, output.previous_report(), ignored);
    }
    output.clear_reports();
  } catch (const std::exception& error) {
    print_error(error.what());
  }
}

}  // namespace conform
