#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <string>

#include "harness/catalog/operators/scope.h"

namespace conform {

/// An entry of a case file's "policies": what the engine cannot learn from a schema. docs/numerics.md has the
/// keys.
class OperatorPolicy : public OperatorScope {
 public:
  /// Throws InputError.
  explicit OperatorPolicy(const JsonValue& source);

  /// Whether the operator has no case in this dtype, which is "invalid" for the error inputs.
  bool excludes(const std::string& dtype) const;
  /// Adds its keys to the parameter `policy` of a case in this dtype. Lists are joined; other keys are
  /// replaced.
  void apply(const std::string& dtype, nlohmann::json& policy) const;

 private:
  bool exclude_ = false;
  std::shared_ptr<const nlohmann::json> keys_;
};

}  // namespace conform
