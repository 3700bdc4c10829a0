#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/base/posix.h"

namespace conform {

inline constexpr const char* kDefaultOutputFolder = "conformance-report";

/// The folder of --out, which no other process may use while this object exists. The calls throw InputError
/// when it is taken or cannot be written.
class OutputFolder {
 public:
  /// Takes it if it exists. Bad input must not leave an empty folder behind, so `create` comes later.
  explicit OutputFolder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path journal() const;
  /// The report that --rerun-failed started from.
  std::filesystem::path previous_report() const { return path_ / "previous-report.json"; }

  /// Removes the reports, so that an earlier run's cannot be taken for this one's.
  void clear_reports() const;
  /// The same, with the journal and the previous report.
  void clear() const;
  void create();

 private:
  void take();

  std::filesystem::path path_;
  Descriptor lock_;
};

/// For a command line that was refused: clears the reports of the folder that it would have written, if it
/// was plainly meant as a run. It never throws.
void clear_reports_of(const std::vector<std::string>& words);

}  // namespace conform
