#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "harness/base/names.h"
#include "harness/catalog/catalog.h"
#include "harness/catalog/selection.h"
#include "harness/results/backend_info.h"
#include "harness/results/overloads.h"
#include "harness/results/result.h"
#include "harness/results/shadow.h"

namespace conform {

/// What the gate demands besides the absence of faults.
struct GatePolicy {
  bool strict = false;  ///< A failed `should` gates too.
  std::optional<Profile> require;
  std::set<std::string> declared;      ///< Capabilities that the vendor declares present.
  std::vector<std::string> workloads;  ///< Globs of those that must run, and be right.
  bool no_new_fallback = false;        ///< An operator that the baseline has on the device must stay there.
};

/// What a baseline says of a known failure. Either may be empty, and both are untrusted text.
struct Note {
  std::string reason;
  std::string link;

  auto operator<=>(const Note&) const = default;
};

/// How a result departs from what was shown before. `unchecked` is a pass that this run's flags or PyTorch
/// left out.
enum class Change { new_failure, worse, fixed, lost, fell_back, unchecked };
NLOHMANN_JSON_SERIALIZE_ENUM(Change, {{Change::new_failure, "new_failure"},
                                      {Change::worse, "worse"},
                                      {Change::fixed, "fixed"},
                                      {Change::lost, "lost"},
                                      {Change::fell_back, "fell_back"},
                                      {Change::unchecked, "unchecked"}})

struct BaselineChange {
  Change change = Change::new_failure;
  std::string message;
};

/// A run as held against its baseline.
struct BaselineReview {
  std::string file;
  std::string fingerprint;
  std::map<std::string, BaselineChange, std::less<>> changes;  ///< By case.
  std::map<std::string, Note, std::less<>> notes;              ///< By case, for listed ones that have any.
  /// The patterns that match no case of the catalog, each with a message that gives its place.
  std::map<std::string, std::string> unmatched;
};

struct LoadFailure {
  std::string cause;
  std::string next_step;
  Evidence evidence;
};

/// Why the run stopped.
enum class Ending { finished, load_failed, interrupted, harness_error, program_failed };
NLOHMANN_JSON_SERIALIZE_ENUM(Ending, {{Ending::finished, "finished"},
                                      {Ending::load_failed, "load_failed"},
                                      {Ending::interrupted, "interrupted"},
                                      {Ending::harness_error, "harness_error"},
                                      {Ending::program_failed, "program_failed"}})

enum class Gate { pass, fail, incomplete };
NLOHMANN_JSON_SERIALIZE_ENUM(Gate,
                             {{Gate::pass, "pass"}, {Gate::fail, "fail"}, {Gate::incomplete, "incomplete"}})

struct Verdict {
  Gate gate = Gate::incomplete;
  std::vector<std::string> reasons;  ///< Why the gate did not pass, a sentence each.
  std::vector<std::string> notes;    ///< What it did not judge, or judged on other terms.
  std::map<Profile, bool> profiles;
  std::map<Profile, std::string> profile_gaps;  ///< Why each unmet profile is not met.
  /// Failed `should` cases that gate all the same, because they block a `must` case.
  std::set<std::string> gating_warnings;
};

/// The flags that bear on a verdict, apart from the selection.
using FlagValues = std::map<std::string, std::string>;

/// Each as "--timeout was '5' and is not given".
std::vector<std::string> differing_flags(const FlagValues& before, const FlagValues& now);

/// Counts up whenever a release changes the calls that an operator case makes.
inline constexpr int kGeneratorVersion = 2;

/// A whole run: the content of report.json, from which every other report is rendered.
struct Run {
  std::string tool_version;
  std::string command;  ///< As a shell would take it.
  std::string label;
  std::string started;  ///< ISO 8601, UTC.
  double seconds = 0;
  uint64_t seed = 0;
  int generator = 0;  ///< Zero in the reports of releases that counted no kinds of call.
  Selection selection;
  GatePolicy policy;
  std::string precision;  ///< What the config declares, in words. Empty for IEEE float32.
  FlagValues flags;
  std::vector<std::string> notes;  ///< For the verdict, which cannot tell these from the results.
  RuntimeInfo host;
  BackendInfo backend;
  std::optional<BaselineReview> baseline;

  /// A fingerprint of all that decides the results, but for the backend. Shards of one run share it.
  std::string plan;
  std::vector<size_t> positions;  ///< Of a shard: where each result stands in the plan of all shards.
  size_t resumed = 0;             ///< How many results came from the journal of an earlier try.

  Ending ending = Ending::finished;
  std::string ending_message;  ///< For all but `finished` and `load_failed`.
  int signal = 0;              ///< For `interrupted`.
  std::optional<LoadFailure> load_failure;

  /// All of the catalog's, planned or not: headlines count against this fixed list.
  std::map<std::string, Requirement, std::less<>> requirements;
  std::map<std::string, std::string, std::less<>> capabilities;  ///< Capability to the id of its case.
  std::map<std::string, size_t> workload_cases;  ///< How many each workload has, planned or not.
  std::vector<Result> results;                   ///< One for each planned case, in plan order.
  Verdict verdict;

  /// The ATen overloads that need a backend kernel and that no call came to. Nothing when no operator case
  /// ran.
  std::optional<std::vector<std::string>> unreached;
  Overloads overloads;         ///< Empty then, and in the reports of earlier releases.
  std::string script_opening;  ///< What each result's script needs before it. Empty when none has one.
  std::optional<ShadowSummary> shadow;

  /// Null for one that is not listed.
  const Requirement* requirement_of(const Result& result) const;
  /// By the id of its case. It points into the run.
  std::unordered_map<std::string_view, std::string_view> capabilities_by_case() const;
  /// The level of a result's requirement, unless CUDA fails it too; `must` for one that is not listed.
  Level level_of(const Result& result) const;
  /// Null for a result that is as the baseline says, and when there is no baseline.
  const BaselineChange* change_of(const Result& result) const;
};

inline constexpr int kReportFormat = 1;

/// Gives `write` the text of report.json, in pieces.
void serialize_run(const Run& run, const std::function<void(std::string_view)>& write);

nlohmann::json report_schema();

/// Reads a report.json, or the one in a folder. Throws InputError for a damaged file or a newer format.
Run read_run(const std::filesystem::path& path);

}  // namespace conform
