#include "reports/text/terminal.h"

#include <algorithm>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/gate/verdict.h"
#include "harness/results/findings.h"
#include "reports/comparison.h"
#include "reports/summary/failure.h"
#include "reports/summary/shadow_tables.h"

namespace conform {
namespace {

enum class Style { bold, red, green, yellow };

std::string styled(bool colour, Style style, const std::string& text) {
  static const std::vector<std::string> codes = {"1", "1;31", "1;32", "1;33"};
  return colour ? "\x1b[" + codes.at(static_cast<size_t>(style)) + "m" + text + "\x1b[0m" : text;
}

std::string aligned(const Table::Row& row, const std::vector<size_t>& widths, bool numeric) {
  std::string line;
  for (size_t column = 0; column < row.size(); ++column) {
    const std::string cell = one_line(row[column]);
    const std::string padding(widths[column] - cell.size(), ' ');
    line += "  ";
    line += numeric && column > 0 ? padding + cell : cell + padding;
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line + "\n";
}

std::string section(bool colour, Table table) {
  if (table.rows.empty()) {
    return "";
  }
  // Words explain themselves; only numbers need a heading.
  if (table.numeric) {
    table.rows.insert(table.rows.begin(), table.header);
  }
  std::vector<size_t> widths(table.header.size());
  for (const Table::Row& row : table.rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], one_line(row[column]).size());
    }
  }
  std::string out = "\n" + styled(colour, Style::bold, table.title) + "\n";
  for (const Table::Row& row : table.rows) {
    out += aligned(row, widths, table.numeric);
  }
  return table.left_out == 0 ? out : out + "  and " + std::to_string(table.left_out) + " more\n";
}

std::string gate_block(bool colour, const Run& run) {
  const Gate gate = run.verdict.gate;
  const Style style = gate == Gate::pass ? Style::green : gate == Gate::fail ? Style::red : Style::yellow;
  std::string out;
  for (const std::string& note : run.verdict.notes) {
    out += styled(colour, Style::yellow, "note:") + " " + one_line(note, 1200) + "\n";
  }
  out += styled(colour, style, gate_line(run)) + "\n";
  for (const std::string& reason : run.verdict.reasons) {
    out += "  " + one_line(reason, 1200) + "\n";
  }
  return out;
}

std::string conditions_of(const Case& point) {
  std::vector<std::string> notes;
  if (!point.provides.empty()) {
    notes.push_back("provides " + point.provides);
  }
  if (point.depth != Depth::quick) {
    notes.push_back("--depth " + name_of(point.depth));
  }
  if (!point.opt_in.empty()) {
    notes.push_back("--with " + point.opt_in);
  }
  if (point.probe.is_python()) {
    notes.emplace_back("Python");
  }
  if (!point.torch_since.empty()) {
    notes.push_back("since PyTorch " + point.torch_since);
  }
  if (!point.torch_before.empty()) {
    notes.push_back("before PyTorch " + point.torch_before);
  }
  return join(notes, ", ");
}

}  // namespace

std::string TerminalText::failure(const Run& run, const Result& result) const {
  const Style style = why_tolerated(run, result).empty() ? Style::red : Style::yellow;
  return styled(colour, style, failure_label(run, result)) + " " +
         styled(colour, Style::bold, failure_title(run, result)) + "\n" +
         plain_fields(failure_fields(run, result));
}

std::string TerminalText::brief_failure(const Run& run, const Result& result) const {
  const Style style = why_tolerated(run, result).empty() ? Style::red : Style::yellow;
  // The title says what CUDA does.
  const std::string message = result.message.substr(
      0, result.cuda_fails_too ? result.message.find(kCudaDoesThisToo) : std::string::npos);
  return styled(colour, style, failure_label(run, result)) + " " + failure_title(run, result) + ": " +
         one_line(message, 100) + "\n";
}

std::string TerminalText::load_failure(const LoadFailure& failure) const {
  return styled(colour, Style::red, "The backend did not load") + "\n" +
         plain_fields(failure_fields(failure));
}

std::string TerminalText::summary(const Run& run) const {
  const Tally tally(run);
  std::string out = setting_line(run) + "\n";
  if (run.shadow) {
    for (const Table& table : shadow_tables(run, 10)) {
      out += section(colour, table);
    }
    out += "\n" + case_line(run, tally) + "\n";
  } else if (run.ending != Ending::load_failed) {
    out += section(colour, area_table(tally));
    out += section(colour, route_table(run, tally));
    out += section(colour, refusal_table(run).limited_to(10));
    out += section(colour, workload_table(run).limited_to(40));
    out += section(colour, flaky_table(tally).limited_to(10));
    out += section(colour, baseline_table(run).limited_to(25));
    out += section(colour, cause_table(tally).limited_to(20));
    out += section(colour, profile_table(run));
    out += "\n" + requirement_line(tally) + "\n" + case_line(run, tally) + "\n";
  }
  return out + gate_block(colour, run);
}

std::string TerminalText::diagnosis(const Run& run) const {
  Table loaded{.title = "Loaded", .header = {"what", "value"}};
  const std::vector<Table::Row> facts = {
      {"sources", join(run.backend.sources, ", ")},
      {"name", run.backend.name},
      {"devices", run.load_failure ? "" : std::to_string(run.backend.device_count)},
      {"supplied by the harness", join({run.backend.supplied.begin(), run.backend.supplied.end()}, ", ")},
      {"declared precision", run.precision},
      {"PyTorch", run.host.torch_version},
      {"Python", run.host.python_version},
      {"host", run.host.executable}};
  std::copy_if(facts.begin(), facts.end(), std::back_inserter(loaded.rows),
               [](const Table::Row& row) { return !row.back().empty(); });
  std::string out = setting_line(run) + "\n";
  if (run.load_failure) {
    loaded.title = "Tried";
    return out + section(colour, loaded) + "\n" + load_failure(*run.load_failure);
  }
  out += section(colour, loaded) + section(colour, capability_table(run)) + "\n";
  const Tally tally(run);
  for (const Result* result : tally.failures) {
    out += failure(run, *result) + "\n";
  }
  if (tally.failures.empty() && run.verdict.gate == Gate::pass) {
    return out + styled(colour, Style::green, "No problem found") + " in " + case_line(run, tally) + "\n";
  }
  return out + case_line(run, tally) + "\n" + gate_block(colour, run);
}

std::string TerminalText::comparison(const RunDiff& comparison) const {
  std::string out =
      "old: " + setting_line(comparison.before) + "\nnew: " + setting_line(comparison.after) + "\n";
  for (Table& table : comparison_tables(comparison)) {
    out += section(colour, std::move(table).limited_to(40));
  }
  const int code = comparison.exit_code();
  const Style style = code == kExitPassed ? Style::green : code == kExitFailed ? Style::red : Style::yellow;
  return out + "\n" + styled(colour, style, comparison_line(comparison)) + "\n";
}

std::string TerminalText::explanation(const Catalog& catalog, const Requirement& requirement) const {
  Table cases{.title = "Cases", .header = {"case", "conditions"}};
  for (const Case& point : catalog.cases) {
    if (point.requirement == requirement.slug) {
      cases.rows.push_back({point.id, conditions_of(point)});
    }
  }
  // The operators have thousands, which `list` is for.
  if (requirement.area == "ops") {
    cases = std::move(cases).limited_to(40);
  }
  return styled(colour, Style::bold, one_line(requirement.slug)) + "\n" +
         plain_fields(requirement_fields(requirement)) + section(colour, std::move(cases));
}

}  // namespace conform
