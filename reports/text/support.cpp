// support.md: which operators work in which dtypes, for a vendor to publish.

#include "harness/base/text.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/results/findings.h"
#include "reports/escape.h"
#include "reports/reports.h"
#include "reports/summary/tables.h"

namespace conform {
namespace {

std::string support_in(const Result& result) {
  if (result.outcome == Outcome::unsupported) {
    return "no";
  }
  if (is_fault(result.outcome) && !result.cuda_fails_too) {
    return "fails";
  }
  if (result.outcome != Outcome::pass && !result.cuda_fails_too) {
    return "";
  }
  const bool is_partial = std::ranges::any_of(result.op.refused, [](const auto& entry) {
    return entry.first != kOtherDtypeKind && entry.first != kExcusedKind;
  });
  return std::string(result.op.route == Route::fallback ? "CPU" : "yes") +
         (is_partial || result.waived ? ", partly" : "");
}

}  // namespace

std::string render_support(const Run& run) {
  std::map<std::string, std::map<std::string, std::string>> cells;
  std::set<std::string> seen;
  for (const Result& result : run.results) {
    if (const std::string dtype = dtype_in(result.id);
        result.area == "ops" && !result.op.name.empty() && !dtype.empty()) {
      seen.insert(dtype);
      cells[result.op.name][dtype] = support_in(result);
    }
  }
  std::vector<std::string> dtypes;
  std::ranges::copy_if(sample_sets(), std::back_inserter(dtypes),
                       [&](const std::string& name) { return seen.contains(name); });
  std::string out = "# Operator support\n\n" + markdown_text(setting_line(run)) + ".\n\n";
  if (cells.empty()) {
    return out + "This run had no operator case.\n";
  }
  out +=
      "`yes` runs on the device, `CPU` falls back to the CPU, and `no` is not supported. `partly` means that "
      "some calls\n"
      "are refused, or pass only under a looser tolerance. An empty cell was not checked.\n\n| operator | " +
      join(dtypes, " | ") + " |\n| --- |";
  std::ranges::for_each(dtypes, [&](const std::string& /*dtype*/) { out += " --- |"; });
  for (auto& [name, row] : cells) {
    out += "\n| " + markdown_text(name) + " |";
    std::ranges::for_each(dtypes, [&](const std::string& dtype) { out += " " + row[dtype] + " |"; });
  }
  return out + "\n";
}

}  // namespace conform
