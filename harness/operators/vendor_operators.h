#pragma once

#include <set>

#include "harness/operators/run.h"

namespace conform {

/// Calls each of the backend's own operators that has no case, with arguments that are guessed from its
/// schema, and makes the checks that need no oracle. `step` is told of each.
Result check_vendor_operators(const std::set<std::string>& with_cases, const Target& target, uint64_t seed,
                              const std::function<void(const std::string&)>& step);

}  // namespace conform
