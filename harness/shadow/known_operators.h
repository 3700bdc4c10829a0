#pragma once

#include <map>
#include <mutex>

#include "harness/catalog/operators/parameters.h"
#include "harness/operators/program/policy.h"
#include "harness/protocol/shadow_files.h"

namespace conform {

/// What the engine is told of an overload's calls in one dtype.
struct OperatorRules {
  OperatorParameters parameters;
  Policy policy;
  const VendorTolerance* tolerance = nullptr;
  std::string left_out_because;  ///< Empty unless a policy excludes it.
};

/// What the schema and the policies say of an overload that a program calls.
struct KnownOperator {
  std::string name;
  bool is_chosen = true;        ///< By --operators.
  bool is_view = false;         ///< Its results have the memory of its first argument.
  bool changes_layout = false;  ///< In place, and no value.
  /// Its backward calls take what the forward kernel saved in a form of its own, or are not the other side's.
  bool has_own_backward = false;
  const OperatorRules* usual = nullptr;  ///< Those of float32.
};

/// Thread-safe. What it returns lives as long as it does.
class KnownOperators {
 public:
  explicit KnownOperators(const protocol::ShadowSettings& settings);

  const KnownOperator& find(const c10::OperatorHandle& op);
  const OperatorRules& rules(const c10::OperatorHandle& op, at::ScalarType dtype);

 private:
  const protocol::ShadowSettings& settings_;
  std::vector<OperatorPolicy> policies_;
  std::optional<OperatorScope> chosen_;

  std::recursive_mutex mutex_;
  std::unordered_map<c10::OperatorName, KnownOperator> known_;
  std::unordered_map<c10::OperatorName, std::map<at::ScalarType, OperatorRules>> rules_;
};

}  // namespace conform
