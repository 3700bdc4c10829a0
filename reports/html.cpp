#include "harness/model/names.h"
#include "harness/model/text.h"
#include "reports/escape.h"
#include "reports/failure.h"
#include "reports/reports.h"
#include "reports/tables.h"

namespace conform {

extern const std::string_view kReportStyle;

namespace {

constexpr size_t kMostFailures = 1000;
constexpr size_t kMostOpenFailures = 10;
constexpr size_t kMostRows = 500;

/// `tag` may hold attributes, already escaped.
std::string element(const std::string& tag, std::string_view text) {
  return "<" + tag + ">" + markup_text(text) + "</" + tag.substr(0, tag.find(' ')) + ">";
}

std::string more_note(size_t count) {
  return count == 0 ? "" : element("p", "And " + std::to_string(count) + " more, in report.json.") + "\n";
}

std::string table_html(const Table& table) {
  std::string out = table.numeric ? "<table class=\"numeric\">\n<tr>" : "<table>\n<tr>";
  for (const std::string& heading : table.header) {
    out += element("th", heading);
  }
  out += "</tr>\n";
  for (const Table::Row& row : table.rows) {
    out += "<tr>";
    for (const std::string& cell : row) {
      out += element("td", one_line(cell, 1000));
    }
    out += "</tr>\n";
  }
  return out + "</table>\n" + more_note(table.left_out);
}

std::string section(Table table) {
  if (table.rows.empty()) {
    return "";
  }
  const std::string heading = element("h2", table.title) + "\n";
  return heading + table_html(std::move(table).limited_to(kMostRows));
}

std::string fields_html(const std::vector<Field>& fields) {
  std::string out = "<dl>\n";
  for (const Field& field : fields) {
    out += element("dt", field.label);
    out += field.kind == Field::Kind::prose ? element("dd", field.text)
                                            : "<dd>" + element("pre", field.text) + "</dd>";
    out += "\n";
  }
  return out + "</dl>\n";
}

std::string header_html(const Run& run, const Tally& tally) {
  std::string out = "<header class=\"" + name_of(run.verdict.gate) + "\">\n";
  out += element("h1", gate_line(run) + ": " + backend_title(run)) + "\n";
  for (const std::string& reason : run.verdict.reasons) {
    out += "<p>" + element("strong", reason) + "</p>\n";
  }
  for (const std::string& line : {requirement_line(tally), case_line(run, tally), setting_line(run)}) {
    out += element("p", line) + "\n";
  }
  return out + "</header>\n";
}

std::string failures_html(const Run& run, const Tally& tally) {
  if (tally.failures.empty()) {
    return "";
  }
  std::string out = "<h2>Failures</h2>\n";
  const size_t shown = std::min(tally.failures.size(), kMostFailures);
  for (size_t index = 0; index < shown; ++index) {
    const Result& result = *tally.failures[index];
    const std::string tone = why_tolerated(run, result).empty() ? "fail" : "warning";
    out += "<details class=\"" + tone + "\" id=\"" + markup_attribute(result.id) + "\"";
    out += index < kMostOpenFailures ? " open>" : ">";
    out += "<summary>" + element("strong", failure_label(result)) + " " +
           element("code", failure_title(run, result)) + "</summary>\n";
    out += fields_html(failure_fields(run, result)) + "</details>\n";
  }
  return out + more_note(tally.failures.size() - shown);
}

std::string names_html(const std::string& title, const std::vector<std::string>& names) {
  return names.empty() ? ""
                       : "<details>" + element("summary", title + ": " + counted(names.size(), "overload")) +
                             "\n" + element("p", join(names, ", ")) + "</details>\n";
}

std::string operators_html(const Run& run, const Tally& tally) {
  std::map<Route, std::vector<std::string>> by_route;
  for (const auto& [name, route] : tally.routes) {
    by_route[route].push_back(name);
  }
  std::string out = section(route_table(run, tally));
  for (const auto& [route, names] : by_route) {
    out += names_html(name_of(route), names);
  }
  return run.unreached ? out + names_html("need a kernel, and no call reached them", *run.unreached) : out;
}

std::string requirements_html(const Tally& tally) {
  std::string out = "<h2>Requirements</h2>\n";
  for (const AreaTally& area : tally.areas) {
    Table table{.header = {"standing", "requirement", "level", "cases passed", "rule"}};
    for (const RequirementTally& entry : area.requirements) {
      const Requirement& requirement = *entry.requirement;
      table.rows.push_back({standing_name(entry.standing), requirement.slug, name_of(requirement.level),
                            std::to_string(entry.passed) + "/" + std::to_string(entry.cases),
                            requirement.statement});
    }
    const std::string title = area.area + ": " + std::to_string(area.count(Standing::met)) + " of " +
                              std::to_string(area.requirements.size()) + " met";
    out += "<details>" + element("summary", title) + "\n" + table_html(table) + "</details>\n";
  }
  return out;
}

std::string about_html(const Run& run) {
  return "<h2>This run</h2>\n" + fields_html({{"command", run.command, Field::Kind::command},
                                              {"started", run.started},
                                              {"seed", std::to_string(run.seed)},
                                              {"version", "openreg-conform " + run.tool_version}});
}

}  // namespace

std::string render_html(const Run& run) {
  const Tally tally(run);
  std::string out =
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n";
  out += element("title", gate_line(run) + ": " + backend_title(run) + " - openreg-conform");
  out += "\n<style>\n" + std::string(kReportStyle) + "</style>\n</head>\n<body>\n";
  out += header_html(run, tally);
  if (run.load_failure) {
    out += "<h2>The backend did not load</h2>\n" + fields_html(failure_fields(*run.load_failure));
  } else {
    out += section(baseline_table(run));
    out += section(profile_table(run));
    out += section(area_table(tally));
    out += section(blocker_table(tally));
    out += section(group_table(tally));
    out += failures_html(run, tally);
    out += operators_html(run, tally);
    out += section(capability_table(run));
    out += section(not_judged_table(tally));
    out += requirements_html(tally);
  }
  out += about_html(run) + "</body>\n</html>\n";
  return out;
}

}  // namespace conform
