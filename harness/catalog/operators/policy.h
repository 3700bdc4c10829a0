#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <string>

#include "harness/base/json_shape.h"
#include "harness/catalog/operators/scope.h"

namespace conform {

/// How floating-point results are held against the CPU's.
enum class Compare { bits, exact, elementwise, accumulated, shape };
NLOHMANN_JSON_SERIALIZE_ENUM(Compare, {{Compare::bits, "bits"},
                                       {Compare::exact, "exact"},
                                       {Compare::elementwise, "elementwise"},
                                       {Compare::accumulated, "accumulated"},
                                       {Compare::shape, "shape"}})

Shape policy_shape();

/// An entry of a case file's "policies": what the engine cannot learn from a schema.
/// docs/reference/case-files.md has the keys.
class OperatorPolicy : public OperatorScope {
 public:
  /// Throws InputError.
  explicit OperatorPolicy(const JsonValue& source);

  /// Whether the operator has no case in this dtype, which is "invalid" for the error inputs.
  bool excludes(const std::string& dtype) const;
  const std::string& reason() const { return reason_; }
  /// Adds its keys to the parameter `policy` of a case in this dtype. Lists are joined; other keys are
  /// replaced.
  void apply(const std::string& dtype, nlohmann::json& policy) const;

 private:
  std::string reason_;
  bool exclude_ = false;
  std::shared_ptr<const nlohmann::json> keys_;
};

}  // namespace conform
