#pragma once

#include "cases/programs/runner.h"

namespace conform::programs {

struct FailingProgram {
  Program program;
  Failure failure;
};

/// The shortest legal part of it that fails in the same way, within a fixed number of runs.
FailingProgram shrunk(Runner& runner, FailingProgram failing);

}  // namespace conform::programs
