#pragma once

#include "harness/model/run.h"
#include "harness/supervisor/posix.h"

namespace conform {

inline constexpr const char* kJournalFile = "journal.jsonl";
inline constexpr int kJournalFormat = 1;

/// A run's results as they come, a JSON object on each line, so that they outlive a killed supervisor.
/// The first line identifies the run. A later line for an id replaces the earlier. Throws HarnessError.
class Journal {
 public:
  Journal(std::filesystem::path path, const Run& run);

  void append(const Result& result);

 private:
  void write_line(const nlohmann::json& record);

  std::filesystem::path path_;
  Descriptor file_;
};

}  // namespace conform
