#include "harness/catalog/operators/vendor_tolerance.h"

#include <algorithm>

#include "harness/base/text.h"

namespace conform {

VendorTolerance::VendorTolerance(const JsonValue& source) : scope(source) {
  reason = source.at("reason").text();
  if (one_line(reason).empty()) {
    source.at("reason").fail("must not be empty");
  }
  for (const auto& [key, target] : {std::pair{"relative", &relative}, {"absolute", &absolute}}) {
    if (const std::optional<JsonValue> value = source.find(key)) {
      *target = value->number();
      if (*target < 0) {
        value->fail("must not be negative");
      }
    }
  }
  if (relative == 0 && absolute == 0) {
    source.fail("an entry of 'bounds' needs 'relative' or 'absolute' above 0");
  }
}

const VendorTolerance* tolerance_for(const std::vector<VendorTolerance>& tolerances, const std::string& name,
                                     const std::string& dtype) {
  const auto found =
      std::find_if(tolerances.rbegin(), tolerances.rend(), [&](const VendorTolerance& tolerance) {
        return tolerance.scope.covers(dtype) && tolerance.scope.matches(name);
      });
  return found == tolerances.rend() ? nullptr : &*found;
}

}  // namespace conform
