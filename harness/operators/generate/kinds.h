#pragma once

#include "harness/operators/program/program.h"
#include "harness/results/findings.h"

namespace conform {

/// The kind of call that the transforms make, whichever inputs and sizes they apply to. Baselines hold these
/// words, so they never change.
CallKind kind_of(const Transforms& transforms);

}  // namespace conform
