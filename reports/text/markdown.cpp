#include "harness/base/text.h"
#include "reports/comparison.h"
#include "reports/escape.h"
#include "reports/reports.h"
#include "reports/summary/failure.h"
#include "reports/summary/shadow_tables.h"

namespace conform {
namespace {

// GitHub drops a step summary of over 1 MiB, and a check or comment of over 65,535 characters.
constexpr size_t kMostBytes = 60'000;
constexpr size_t kMostSummarizedFailures = 20;

std::string table_row(const Table::Row& row) {
  std::string line = "|";
  for (const std::string& cell : row) {
    line += " " + markdown_text(cell, 200) + " |";
  }
  return line + "\n";
}

std::string section(const Table& table) {
  if (table.rows.empty()) {
    return "";
  }
  std::string out = "\n## " + table.title + "\n\n" + table_row(table.header) + "|";
  for (size_t column = 0; column < table.header.size(); ++column) {
    out += table.numeric && column > 0 ? " ---: |" : " --- |";
  }
  out += "\n";
  for (const Table::Row& row : table.rows) {
    out += table_row(row);
  }
  return table.left_out == 0 ? out : out + "\nAnd " + std::to_string(table.left_out) + " more.\n";
}

bool append_if_it_fits(std::string& out, const std::string& part) {
  const bool fits = out.size() + part.size() <= kMostBytes;
  if (fits) {
    out += part;
  }
  return fits;
}

void append_failures(const Run& run, const Tally& tally, std::string& out) {
  if (tally.failures.empty()) {
    return;
  }
  out += "\n## Failures\n";
  size_t shown = 0;
  for (const Result* result : tally.failures) {
    const std::string block = failure_label(run, *result) + " " + failure_title(run, *result) + "\n" +
                              plain_fields(failure_fields(run, *result));
    if (shown == kMostSummarizedFailures || !append_if_it_fits(out, "\n" + markdown_block(block))) {
      out += "\nAnd " + std::to_string(tally.failures.size() - shown) +
             " more, in report.html and report.json.\n";
      return;
    }
    ++shown;
  }
}

}  // namespace

std::string render_markdown(const Run& run) {
  const Tally tally(run);
  std::string out = "# " + gate_line(run) + ": " + markdown_text(backend_title(run)) + "\n\n";
  for (const std::string& reason : run.verdict.reasons) {
    append_if_it_fits(out, "- **" + markdown_text(reason) + "**\n");
  }
  for (const std::string& note : run.verdict.notes) {
    append_if_it_fits(out, "- Note: " + markdown_text(note) + "\n");
  }
  out += run.shadow ? "" : "- " + markdown_text(requirement_line(tally)) + "\n";
  out += "- " + markdown_text(case_line(run, tally)) + "\n";
  out += "- " + markdown_text(setting_line(run)) + "\n";
  if (run.load_failure) {
    append_if_it_fits(out, "\n## The backend did not load\n\n" +
                               markdown_block(plain_fields(failure_fields(*run.load_failure))));
    return out;
  }
  if (run.shadow) {
    for (const Table& table : shadow_tables(run, 20)) {
      append_if_it_fits(out, section(table));
    }
    append_failures(run, tally, out);
    return out;
  }
  for (const Table& table :
       {cause_table(tally).limited_to(20), baseline_table(run).limited_to(40), profile_table(run),
        area_table(tally).limited_to(60), route_table(run, tally), refusal_table(run).limited_to(20),
        workload_table(run).limited_to(40), framework_table(tally), flaky_table(tally).limited_to(10)}) {
    append_if_it_fits(out, section(table));
  }
  append_failures(run, tally, out);
  append_if_it_fits(out, section(not_judged_table(tally).limited_to(15)));
  return out;
}

std::string render_comparison_markdown(const RunDiff& comparison) {
  std::string out = "# " + markdown_text(comparison_line(comparison)) + "\n\n";
  out += "- Old: " + markdown_text(setting_line(comparison.before)) + "\n";
  out += "- New: " + markdown_text(setting_line(comparison.after)) + "\n";
  for (Table& table : comparison_tables(comparison)) {
    append_if_it_fits(out, section(std::move(table).limited_to(40)));
  }
  return out;
}

}  // namespace conform
