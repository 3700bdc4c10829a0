#pragma once

#include "harness/operators/generate/variants.h"

namespace conform {

struct Failure {
  Variant variant;
  Trial trial;
  Finding finding;
};

/// The smallest and plainest call that a bounded search finds to be wrong in the same way.
Failure shrink(Failure failure, CallChecker& checker, const Policy& policy);

}  // namespace conform
