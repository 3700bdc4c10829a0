#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/model/catalog.h"
#include "harness/model/result.h"
#include "harness/model/setting.h"

namespace conform {

/// Which cases a run covers.
struct Selection {
  Depth depth = Depth::standard;
  std::vector<std::string> only;
  std::vector<std::string> skip;
  std::set<std::string> with;
  std::set<std::string> absent;  ///< Capabilities that the vendor declares absent. Their checks do not run.

  /// A partial run meets no profile.
  bool partial() const { return depth == Depth::quick || !only.empty() || !skip.empty(); }
};

/// What the gate demands besides the absence of faults.
struct GatePolicy {
  bool strict = false;  ///< A failed `should` gates too.
  std::optional<Profile> require;
  std::set<std::string> declared;  ///< Capabilities that the vendor declares present.
};

struct LoadFailure {
  std::string cause;
  std::string next_step;
  Evidence evidence;
};

/// Why the run stopped.
enum class Ending { finished, load_failed, interrupted, harness_error };

enum class Gate { pass, fail, incomplete };

struct Verdict {
  Gate gate = Gate::incomplete;
  std::vector<std::string> reasons;  ///< Why the gate did not pass, a sentence each.
  std::map<Profile, bool> profiles;
  std::map<Profile, std::string> profile_gaps;  ///< Why each unmet profile is not met.
  /// Failed `should` cases that gate all the same, because they block a `must` case.
  std::set<std::string> gating_warnings;
};

/// A whole run: the content of report.json, from which every other report is rendered.
struct Run {
  std::string tool_version;
  std::string command;  ///< As a shell would take it.
  std::string started;  ///< ISO 8601, UTC.
  double seconds = 0;
  uint64_t seed = 0;
  Selection selection;
  GatePolicy policy;
  HostInfo host;
  BackendInfo backend;

  Ending ending = Ending::finished;
  std::string ending_message;  ///< For `interrupted` and `harness_error`.
  int signal = 0;              ///< For `interrupted`.
  std::optional<LoadFailure> load_failure;

  /// All of the catalog's, planned or not: headlines count against this fixed list.
  std::map<std::string, Requirement, std::less<>> requirements;
  std::map<std::string, std::string, std::less<>> capabilities;  ///< Capability to the id of its case.
  std::vector<Result> results;  ///< One for each planned case, in plan order.
  Verdict verdict;

  /// The ATen overloads that need a backend kernel and that no call came to. Nothing when no operator case
  /// ran.
  std::optional<std::vector<std::string>> unreached;
  std::string script_opening;  ///< What each result's script needs before it. Empty when none has one.

  /// The level of a result's requirement; `must` for one that is not listed.
  Level level_of(const Result& result) const;
};

inline constexpr int kReportFormat = 1;

/// The text of report.json.
std::string serialize_run(const Run& run);

/// Reads a report.json, or the one in a folder. Throws InputError for a damaged file or a newer format.
Run read_run(const std::filesystem::path& path);

}  // namespace conform
