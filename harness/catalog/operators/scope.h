#pragma once

#include <string>
#include <vector>

#include "harness/base/json_input.h"

namespace conform {

/// The operator cases that an object's "operators" and "dtypes" stand for.
class OperatorScope {
 public:
  OperatorScope() = default;
  /// Throws InputError.
  explicit OperatorScope(const JsonValue& source);

  /// `name` is as "aten::max.dim". A pattern that has no dot stands for every overload.
  bool matches(const std::string& name) const;
  /// `dtype` is "invalid" for the error inputs.
  bool covers(const std::string& dtype) const;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(OperatorScope, patterns_, dtypes_)

 private:
  std::vector<std::string> patterns_;
  std::vector<std::string> dtypes_;  ///< Empty for all.
};

}  // namespace conform
