#pragma once

#include <string>
#include <vector>

#include "harness/catalog/operators/scope.h"

namespace conform {

/// An entry of the config's "bounds": a looser tolerance that the vendor states, with a reason.
struct VendorTolerance {
  VendorTolerance() = default;
  /// Throws InputError.
  explicit VendorTolerance(const JsonValue& source);

  /// The message of a case that passes only under it.
  std::string waiver() const { return "passed only under a looser tolerance: " + reason; }

  OperatorScope scope;
  double relative = 0;
  double absolute = 0;
  std::string reason;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VendorTolerance, scope, relative, absolute, reason)

/// The last that matches, or null.
const VendorTolerance* tolerance_for(const std::vector<VendorTolerance>& tolerances, const std::string& name,
                                     const std::string& dtype);

}  // namespace conform
