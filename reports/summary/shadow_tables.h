#pragma once

#include "reports/summary/tables.h"

/// What the reports say of a shadowed program. The run must have its summary.
namespace conform {

/// Where it ran, what was checked and how much falls back.
Table program_table(const Run& run);
/// By overload, in the order in which they first went wrong.
Table wrong_call_table(const Run& run);
Table missing_table(const Run& run);
Table unchecked_table(const Run& run);
/// What the CPU's copies show.
Table drift_table(const Run& run);
Table fallback_table(const Run& run);

/// All those, with at most so many rows each.
std::vector<Table> shadow_tables(const Run& run, size_t most_rows);

/// "0", or as "2.4e-05".
std::string drift_text(double drift);

}  // namespace conform
