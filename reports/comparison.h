#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/gate/run_diff.h"
#include "reports/summary/tables.h"

namespace conform {

/// One for each kind of difference.
std::vector<Table> comparison_tables(const RunDiff& comparison);
/// "2 regressions, 1 fix, 3 cases added".
std::string comparison_line(const RunDiff& comparison);

std::string render_comparison_markdown(const RunDiff& comparison);
std::string render_comparison_html(const RunDiff& comparison);

/// Writes compare.json, compare.md and compare.html. Throws HarnessError.
void write_comparison(const RunDiff& comparison, const std::filesystem::path& folder);

}  // namespace conform
