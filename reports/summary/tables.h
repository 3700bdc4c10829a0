#pragma once

#include <string>
#include <vector>

#include "harness/results/workloads.h"
#include "reports/summary/tally.h"

namespace conform {

/// What the terminal, Markdown and HTML all say, before each lays it out. No text here is escaped.
struct Table {
  using Row = std::vector<std::string>;

  std::string title;
  Row header;
  std::vector<Row> rows;
  size_t left_out = 0;   ///< Rows past the limit.
  bool numeric = false;  ///< Whether every column after the first holds numbers.

  Table limited_to(size_t most) &&;
};

/// Neighbouring profiles that stand alike.
struct ProfileGroup {
  std::string names;
  std::string status;
  std::string gap;
};

std::vector<ProfileGroup> profile_groups(const Run& run);

/// Requirements by area and standing. Areas with no case in the run and empty columns are left out.
Table area_table(const Tally& tally);
Table cause_table(const Tally& tally);
/// What departs from the baseline, and its patterns that match nothing.
Table baseline_table(const Run& run);
Table route_table(const Run& run, const Tally& tally);
Table refusal_table(const Run& run);
Table workload_table(const Run& run);
/// What each framework would miss on this backend, and its own limits, which no backend can mend.
Table framework_table(const Tally& tally);
Table flaky_table(const Tally& tally);
Table not_judged_table(const Tally& tally);
Table profile_table(const Run& run);
Table capability_table(const Run& run);

/// The device's name, or the sources when it has none, and the build's label.
std::string backend_title(const Run& run);
/// "openreg, 2 devices, on PyTorch 2.14.1 with Python 3.13.1".
std::string setting_line(const Run& run);
/// "41 of 44 requirements met; 1 failed, 2 unsupported".
std::string requirement_line(const Tally& tally);
/// "310 cases in 2.4 s: 300 pass, 10 fail".
std::string case_line(const Run& run, const Tally& tally);
/// "Gate passed", "Gate failed" or "Gate incomplete".
std::string gate_line(const Run& run);

/// What was not checked as the program made it. Empty when all was.
std::string describe_coverage(const WorkloadSummary& summary);
/// "aten::relu in body.2 (ReLU) at train.py:42", of a workload's wrong call.
std::string describe_origin(const Result& result);
/// "12%", and never 0% or 100% unless it is so.
std::string percent(int64_t part, int64_t whole);

/// With a point, whatever the locale.
std::string decimal(double value, int places);

}  // namespace conform
