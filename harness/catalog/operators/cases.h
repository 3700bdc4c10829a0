#pragma once

#include <string>
#include <vector>

#include "harness/catalog/catalog.h"
#include "harness/catalog/operators/entry.h"
#include "harness/catalog/operators/policy.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/catalog/operators/workload_file.h"

namespace conform {

/// The probe of every operator case. Its parameters:
///   operator, depth       as "aten::add.Tensor" and "standard"
///   dtype                 or instead "inputs": "invalid"
///   calls                 [{"call": as in a case file, "place": "file:line:column"}]; may be missing
///   twin                  may be missing
///   recorded              {"file": path, "offset": N, "length": N}: a MessagePack list of calls; may be
///   missing policy                the operator's keys from every "policies" entry that matches it; may be
///   missing bound                 {"relative": X, "absolute": X, "reason": …}, the vendor's; may be missing
///   no_fallback           may be missing
///   workload, uses        of a recorded program: its name, and how often it made these calls
/// and, from the supervisor and only at times:
///   shrink                false when a failure should be reported as it is found
///   avoid                 numbers of the calls to leave out
///   describe              a call's number: it is not run, and the result is a failure that has its step and
///   script
inline constexpr const char* kOperatorProbe = "operator_calls";

inline constexpr const char* kCommonOperatorsMatch = "common-operators-match-the-cpu";
inline constexpr const char* kOtherOperatorsMatch = "other-operators-match-the-cpu";
inline constexpr const char* kOperatorsRefuse = "operators-refuse-invalid-input";
inline constexpr const char* kWorkloadCallsMatch = "workload-calls-match-the-cpu";
inline constexpr const char* kWorkloadGradientsMatch = "workload-gradients-match-the-cpu";

/// What a run adds to the case files' part of the operator cases.
struct OperatorSettings {
  Depth depth = Depth::standard;
  SampleSets samples;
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

/// One case for each overload and sample set that has calls, by name, and then for each overload of each
/// workload. `catalog` has all the other cases, among which are those that these need. Throws InputError.
std::vector<Case> make_operator_cases(const OperatorSources& sources, const OperatorSettings& settings,
                                      const Catalog& catalog);

/// The operator of an operator case; empty for any other.
std::string operator_of(const Case& point);

}  // namespace conform
