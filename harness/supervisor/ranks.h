#pragma once

#include <array>
#include <memory>

#include "harness/supervisor/worker.h"

namespace conform {

using Ranks = std::array<std::unique_ptr<Worker>, 2>;

/// Runs a case on two workers at once, and gives the worse of their results, which names its rank.
///
/// Each is told its `rank`, the number of `ranks` and the path of a `store` file. With two devices, rank 1 is
/// `on` the second. A rank that fails or dies may leave the other waiting for it, so the case then ends.
Result run_on_ranks(EventLoop& loop, Ranks& ranks, const PlannedCase& planned, const CaseRequest& request);

}  // namespace conform
