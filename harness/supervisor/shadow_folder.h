#pragma once

#include <functional>

#include "harness/catalog/catalog.h"
#include "harness/protocol/shadow_files.h"
#include "harness/results/run.h"
#include "harness/supervisor/process/worker_pipes.h"

namespace conform {

/// How a shadowed program ended.
struct ProgramEnd {
  std::string failure;  ///< Completes "it ...". Empty when it ended well.
  std::string signal;   ///< As in Evidence.
  bool has_hung = false;
  int interrupted_by = 0;
};

/// The supervisor's end of the files in shadow_files.h. The program shares its memory with the backend, so
/// nothing in them is taken on trust.
class ShadowFolder {
 public:
  /// Throws HarnessError.
  explicit ShadowFolder(const protocol::ShadowSettings& settings);

  const std::filesystem::path& path() const { return pipes_.folder(); }

  /// Reads what has been logged since. `on_wrong` hears of each overload's first wrong call.
  void read_log(const std::function<void(const std::string&)>& on_wrong);
  /// "1200 calls so far, step 3".
  std::string progress() const;
  /// The process that has been in one call for so long, if it has.
  std::optional<pid_t> hung_process(double seconds) const;

  /// Gives the run its results and its ending, and the catalog their cases. Throws InputError when the
  /// program found the options wrong for this backend.
  void conclude(const ProgramEnd& end, const std::string& program_name, Catalog& catalog, Run& run);
  /// Copies the values of the run's scripts to the output folder.
  void copy_script_data(const Run& run, const std::filesystem::path& out) const;

 private:
  void take(const nlohmann::json& message, const std::function<void(const std::string&)>& on_wrong);
  std::unique_ptr<protocol::ShadowPage> read_page(size_t operators) const;
  bool conclude_loading(const ProgramEnd& end, Run& run) const;
  /// The call in which the program was lost. Its overload must have a result.
  void blame_call_in_flight(const ProgramEnd& end, const protocol::ShadowPage& page,
                            std::vector<Result>& results) const;

  WorkerPipes pipes_;
  Descriptor page_;
  size_t log_read_ = 0;

  std::optional<protocol::Hello> hello_;
  std::optional<protocol::Loaded> loaded_;
  std::optional<protocol::Failed> failed_;
  RunsOn runs_on_ = RunsOn::unknown;
  std::map<size_t, Result> operators_;
  std::vector<std::string> notes_;
  std::string given_up_;
};

}  // namespace conform
