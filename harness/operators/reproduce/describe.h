#pragma once

#include "harness/operators/program/call.h"
#include "harness/operators/program/program.h"

namespace conform {

/// Completes "only when ...". `call` is the one that they lead to. Without `names_arguments`, it is the same
/// for every operator.
std::string describe_transforms(const Call& call, const Transforms& transforms, bool names_arguments);

}  // namespace conform
