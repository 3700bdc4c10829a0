#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/model/comparison.h"
#include "reports/tables.h"

namespace conform {

/// One for each kind of difference.
std::vector<Table> comparison_tables(const RunComparison& comparison);
/// "2 regressions, 1 fix, 3 cases added".
std::string comparison_line(const RunComparison& comparison);

std::string render_comparison_markdown(const RunComparison& comparison);
std::string render_comparison_html(const RunComparison& comparison);

/// Writes compare.json, compare.md and compare.html. Throws HarnessError.
void write_comparison(const RunComparison& comparison, const std::filesystem::path& folder);

}  // namespace conform
