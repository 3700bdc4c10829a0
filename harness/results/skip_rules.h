#pragma once

#include <functional>
#include <optional>
#include <string>

#include "harness/catalog/plan.h"
#include "harness/results/backend_info.h"
#include "harness/results/result.h"

namespace conform {

/// A result with the case's identity filled in, and the outcome `not_run`.
Result blank_result(const PlannedCase& planned);

/// Turns a fault that PyTorch's own device is known to have into a skip that says so. On a backend, one that
/// CUDA has becomes a warning.
void excuse_pytorch(Result& result, const Case& point, const BackendInfo& backend);

/// The result of a case that must not run: it does not apply here, or a need did not pass.
/// `earlier` gives the result of each need.
std::optional<Result> result_without_running(const PlannedCase& planned, const Selection& selection,
                                             const BackendInfo& backend, const RuntimeInfo& host,
                                             const std::function<const Result&(const std::string&)>& earlier);

}  // namespace conform
