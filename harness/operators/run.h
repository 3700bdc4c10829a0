#pragma once

#include "harness/catalog/operators/parameters.h"
#include "harness/catalog/operators/vendor_tolerance.h"
#include "harness/operators/program/program.h"
#include "harness/operators/program/target.h"
#include "harness/protocol/messages.h"

namespace conform {

/// All that the engine is told of one operator case.
struct OperatorRequest {
  OperatorParameters parameters;
  Target target;
  uint64_t seed = 0;
  const VendorTolerance* tolerance = nullptr;
  protocol::OperatorSearch search;
  /// If there is one, it is shrunk and reported, and nothing else runs: a worker has been lost in it.
  std::optional<Program> lost_in;
  /// Gets the values of the scripts, where those are a user's.
  std::string* script_data = nullptr;
};

/// The engine's entry point. Throws HarnessError.
Result run_operator_case(const OperatorRequest& request);

}  // namespace conform
