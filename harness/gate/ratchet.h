#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/results/findings.h"
#include "harness/results/run.h"

namespace conform {

/// All that decides which calls an operator case makes. Counts of calls compare only where it is the same.
struct CallSettings {
  Depth depth = Depth::quick;
  uint64_t seed = 0;
  std::string torch;  ///< As "2.14".
  int generator = 0;

  bool operator==(const CallSettings&) const = default;
};

/// A run with no recorded calls makes those of a quick one.
CallSettings call_settings(const Run& run);

/// What a run has shown of one case.
struct Shown {
  bool worked = false;  ///< It passed, or is an operator case that judged some call.
  bool waived = false;
  Route route = Route::none;
  std::optional<Outcome> fault;
  bool flaky = false;
  /// Whether the two below are known. The first release wrote neither.
  bool has_counts = false;
  Counts findings;
  Counts refused;

  bool operator==(const Shown&) const = default;
};

Shown shown_by(const Result& result, const CallSettings& settings);

/// The conditions under which each operator was wrong, in any of its dtypes.
class OperatorFindings {
 public:
  void add(const std::string& id, const Shown& shown);
  bool has(const std::string& id, const FindingKey& found) const;

 private:
  std::map<std::string, std::vector<FindingKey>> by_operator_;
};

/// Whether `found` is a graver fault than `known`. To lose the worker is graver than a wrong result.
bool is_worse(Outcome found, Outcome known);

/// Whether the result is missing for a reason that the backend has no part in.
bool is_left_out(const Result& result, const CallSettings& before, const CallSettings& now);

/// How the result is worse than what was shown before, if it is. Baselines and `compare` both ask this.
std::optional<BaselineChange> worsening(const Shown& shown, const CallSettings& before, const Result& result,
                                        const CallSettings& now, const OperatorFindings& known);

bool fails_gate(Change change, const GatePolicy& policy);

}  // namespace conform
