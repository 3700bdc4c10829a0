#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/model/catalog.h"
#include "harness/model/result.h"
#include "harness/model/setting.h"

namespace conform {

struct Shard {
  uint64_t number = 1;  ///< From 1 to `count`.
  uint64_t count = 1;

  std::string text() const { return std::to_string(number) + "/" + std::to_string(count); }
};

/// Which cases a run covers.
struct Selection {
  Depth depth = Depth::standard;
  std::vector<std::string> only;
  std::vector<std::string> skip;
  std::set<std::string> with;
  std::set<std::string> absent;  ///< Capabilities that the vendor declares absent. Their checks do not run.
  std::optional<Shard> shard;

  /// A partial run meets no profile.
  bool partial() const { return depth == Depth::quick || !only.empty() || !skip.empty() || shard; }
};

/// What the gate demands besides the absence of faults.
struct GatePolicy {
  bool strict = false;  ///< A failed `should` gates too.
  std::optional<Profile> require;
  std::set<std::string> declared;  ///< Capabilities that the vendor declares present.
};

/// What a baseline says of a known failure. Either may be empty, and both are untrusted text.
struct Remark {
  std::string reason;
  std::string link;

  auto operator<=>(const Remark&) const = default;
};

/// How a result departs from the baseline. All but `fell_back` fail the gate.
enum class Change { new_failure, worse, fixed, lost, fell_back };

/// A run as held against its baseline.
struct BaselineReview {
  struct Departure {
    Change change = Change::new_failure;
    std::string message;
  };

  std::string file;
  std::string fingerprint;
  std::map<std::string, Departure, std::less<>> changes;  ///< By case.
  std::map<std::string, Remark, std::less<>> remarks;     ///< By case, for listed ones that have any.
  /// The patterns that match no case of the catalog, each with a message that gives its place.
  std::map<std::string, std::string> unmatched;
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
  std::optional<BaselineReview> baseline;

  /// A fingerprint of all that decides the results, but for the backend. Shards of one run share it.
  std::string plan;
  std::vector<size_t> positions;  ///< Of a shard: where each result stands in the plan of all shards.
  size_t resumed = 0;             ///< How many results came from the journal of an earlier try.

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
  /// Null for a result that is as the baseline says, and when there is no baseline.
  const BaselineReview::Departure* departure_of(const Result& result) const;
};

inline constexpr int kReportFormat = 1;

/// The text of report.json.
std::string serialize_run(const Run& run);
/// The same, in pieces.
void serialize_run(const Run& run, const std::function<void(std::string_view)>& write);

/// Reads a report.json, or the one in a folder. Throws InputError for a damaged file or a newer format.
Run read_run(const std::filesystem::path& path);

}  // namespace conform
