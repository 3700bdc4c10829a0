#pragma once

#include <string>
#include <vector>

#include "harness/model/catalog.h"
#include "harness/model/corpus.h"
#include "harness/model/operator_entry.h"
#include "harness/model/operator_policy.h"
#include "harness/model/recording.h"

namespace conform {

inline constexpr const char* kCommonOperatorsMatch = "common-operators-match-the-cpu";
inline constexpr const char* kOtherOperatorsMatch = "other-operators-match-the-cpu";
inline constexpr const char* kOperatorsRefuse = "operators-refuse-invalid-input";
inline constexpr const char* kWorkloadCallsMatch = "workload-calls-match-the-cpu";
inline constexpr const char* kWorkloadGradientsMatch = "workload-gradients-match-the-cpu";

/// An entry of the config's "bounds": a looser bound that the vendor states, with a reason.
struct OperatorBound : OperatorScope {
  /// Throws InputError.
  explicit OperatorBound(const JsonValue& source);

  double relative = 0;
  double absolute = 0;
  std::string reason;
};

/// What a run adds to the case files' part of the operator cases.
struct OperatorSettings {
  Depth depth = Depth::standard;
  Corpus corpus;
  std::vector<OperatorBound> bounds;  ///< The last that matches a case holds.
  bool no_fallback = false;
  std::filesystem::path
      workloads;  ///< The folder of the bundled recordings. A build with no Python has none.
};

/// The "operators" and "policies" of every case file.
struct OperatorSources {
  std::vector<OperatorEntry> entries;
  size_t built_in = 0;  ///< How many of the first entries are ours.
  std::vector<OperatorPolicy> policies;
  /// Each with the least depth that includes it.
  std::vector<std::pair<Recording, Depth>> workloads;
};

/// One case for each overload and sweep that has calls, by name, and then for each overload of each workload.
/// `catalog` has all the other cases, among
/// which are those that these need. Throws InputError.
std::vector<Case> make_operator_cases(const OperatorSources& sources, const OperatorSettings& settings,
                                      const Catalog& catalog);

/// The operator of an operator case; empty for any other.
std::string operator_of(const Case& point);

}  // namespace conform
