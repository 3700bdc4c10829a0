#pragma once

#include <string_view>
#include <vector>

#include "harness/catalog/catalog.h"

/// Cases that are declared once, with "for_operators", and repeated with the calls of each operator.
namespace conform {

/// The built-in case that is repeated for every ATen operator.
inline constexpr std::string_view kFakeResultsCase = "compile.fake_results";
/// What a repeat adds to the id, before a name such as "aten.add.Tensor".
inline constexpr std::string_view kOperatorSuffix = "/operator=";

/// The repeats of one declared case. Each needs that case, which is its control, and its operator's own.
/// An ATen operator brings its float32 calls; a vendor's, those of its first dtype.
std::vector<Case> repeats_of(const Case& declared, const std::vector<Case>& operator_cases);

}  // namespace conform
