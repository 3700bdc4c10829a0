#pragma once

#include <string>
#include <vector>

#include "harness/catalog/catalog.h"
#include "harness/catalog/operators/entry.h"
#include "harness/catalog/operators/policy.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/catalog/operators/workload_file.h"

namespace conform {

/// The probe of every operator case. parameters.h has what it is given.
inline constexpr const char* kOperatorProbe = "operator_calls";

/// Lazy views are given to operators only once these have passed.
inline constexpr const char* kReadsNegatedCase =
    "copy.lazy_source/bit=negative,dtype=float32,direction=within";
inline constexpr const char* kReadsConjugatedCase =
    "copy.lazy_source/bit=conjugate,dtype=complex64,direction=within";

inline constexpr const char* kCommonOperatorsMatch = "common-operators-match-the-cpu";
inline constexpr const char* kOtherOperatorsMatch = "other-operators-match-the-cpu";
inline constexpr const char* kOperatorsRefuse = "operators-refuse-invalid-input";
inline constexpr const char* kVendorOperatorsAgree = "vendor-operators-agree-with-themselves";
inline constexpr const char* kWorkloadCallsMatch = "workload-calls-match-the-cpu";
inline constexpr const char* kWorkloadGradientsMatch = "workload-gradients-match-the-cpu";

inline constexpr const char* kThreadsCase = "tensor.threads";

/// What a run adds to the case files' part of the operator cases.
struct OperatorSettings {
  Depth depth = Depth::standard;
  SampleSets samples;
  bool no_fallback = false;
  bool large = false;
  int64_t max_elements = 0;
  std::filesystem::path
      workloads;  ///< The folder of the bundled recordings. A build with no Python has none.
};

/// The "operators" and "policies" of every case file.
struct OperatorSources {
  std::vector<OperatorEntry> entries;
  size_t built_in = 0;  ///< How many of the first entries are ours.
  std::vector<OperatorPolicy> policies;
  /// Each with whether it is one of the bundled models.
  std::vector<std::pair<Recording, bool>> workloads;
};

/// One case for each overload and sample set that has calls, by name, and then for each overload of each
/// workload. `catalog` has all the other cases, among which are those that these need. Throws InputError.
std::vector<Case> make_operator_cases(const OperatorSources& sources, const OperatorSettings& settings,
                                      const Catalog& catalog);

/// Why the policies leave an operator without any case. Empty when they do not.
std::string why_left_out(const Catalog& catalog, const std::string& name);

/// The operator of an operator case; empty for any other.
std::string operator_of(const Case& point);

}  // namespace conform
