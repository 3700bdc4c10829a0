#pragma once

#include <filesystem>

#include "harness/base/posix.h"
#include "harness/results/run.h"

namespace conform {

/// The file of --events: each case's status as a test runner shows it, a JSON object on each line.
class EventFile {
 public:
  /// Throws InputError.
  explicit EventFile(const std::filesystem::path& path);

  void add(const Run& run, const Result& result) const;

 private:
  Descriptor file_;
};

}  // namespace conform
