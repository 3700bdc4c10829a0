#pragma once

#include "reports/html/markup.h"

/// The parts of report.html. All but the data read well with no script and no style.
namespace conform {

extern const std::string_view kPageScript;

/// The gate, the backend and the profiles.
Html verdict_html(const Run& run, const Tally& tally);
Html overview_html(const Run& run, const Tally& tally);
/// In place of the overview. `changes` are those since the baseline.
Html shadow_html(const Run& run, const Html& changes);
Html failures_html(const Run& run, const Tally& tally);
Html workloads_html(const Run& run);
Html load_failure_html(const LoadFailure& failure);
/// Every result, as JSON for the script.
Html case_data(const Run& run);

}  // namespace conform
