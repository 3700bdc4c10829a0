#pragma once

#include <string>

#include "harness/results/run.h"

namespace conform {

/// What to do about a fault. It follows the error where that tells more than the requirement does.
std::string advice_for(const Run& run, const Result& failure);

/// The kernel or PyTorch symbol that a fault is about.
std::string symbol_for(const Run& run, const Result& failure);

}  // namespace conform
