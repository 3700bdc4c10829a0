#pragma once

#include <istream>

#include "harness/base/posix.h"
#include "harness/results/run.h"

namespace conform {

inline constexpr const char* kJournalFile = "journal.jsonl";
inline constexpr int kJournalFormat = 1;

/// A run's results as they come, a JSON object on each line, so that they outlive a killed supervisor.
/// The first line identifies the run. A later line for an id replaces the earlier. Throws HarnessError.
class Journal {
 public:
  Journal(std::filesystem::path path, const Run& run);
  /// Goes on after the first `length` bytes of one that exists.
  Journal(std::filesystem::path path, size_t length);

  void append(const Result& result);

 private:
  void write_line(const nlohmann::json& record);

  std::filesystem::path path_;
  Descriptor file_;
};

/// The journal of a run that is already whole.
void write_journal(const std::filesystem::path& path, const Run& run);

/// What a journal holds of an earlier try.
struct EarlierTry {
  std::string command;
  std::string plan;
  std::string shard;                ///< As "2/4"; empty for none.
  std::optional<FlagValues> flags;  ///< The first release wrote none.
  RuntimeInfo host;
  BackendInfo backend;
  size_t results = 0;
  size_t length = 0;  ///< Of its whole lines.
};

/// `take` gets each result in the order written. A last line that is torn is left out.
/// Throws InputError, with `name` and the line, for any other damage.
EarlierTry read_journal(std::istream& input, const std::string& name,
                        const std::function<void(Result)>& take);

}  // namespace conform
