#pragma once

#include <c10/core/Stream.h>

#include <functional>

#include "harness/worker/probe.h"

namespace conform {

/// Called between a producer's queued write and a consumer's read, to order them.
using Ordering = std::function<void(const c10::Stream& producer, const c10::Stream& consumer)>;

/// Checks by data that `ordering` makes a consumer stream see a producer stream's write.
///
/// A control without the ordering must read stale data. Where it never does, as on a synchronous
/// device, a correct result shows nothing, and the case is skipped as inconclusive.
void expect_ordered(Probe& probe, const std::string& label, const Ordering& ordering);

}  // namespace conform
