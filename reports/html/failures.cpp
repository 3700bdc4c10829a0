// Each failure in full.

#include <algorithm>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/gate/verdict.h"
#include "reports/html/sections.h"
#include "reports/summary/failure.h"

namespace conform {
namespace {

// The rest are in the list of cases, with their messages and commands.
constexpr size_t kMostFailures = 5000;
constexpr size_t kMostOpen = 3;
constexpr size_t kMostScript = 20'000;

/// Each run of `mark` in a row is a line, which dashes turn into squares.
Html marks_of(const std::vector<std::string>& rows, char mark, const char* colour, const char* width,
              const char* dashes) {
  std::string path = "M0 0";
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t start = rows[row].find(mark); start != std::string::npos;) {
      const size_t end = std::min(rows[row].find_first_not_of(mark, start), rows[row].size());
      path += "M" + std::to_string(start) + " " + std::to_string(row) + ".5h" + std::to_string(end - start);
      start = rows[row].find(mark, end);
    }
  }
  return tag("path", {{"d", path}, {"stroke", colour}, {"stroke-width", width}, {"stroke-dasharray", dashes}},
             {});
}

Html picture_html(const std::string& picture) {
  const std::vector<std::string> rows = split(picture, '\n');
  const size_t columns = std::ranges::max(rows, {}, &std::string::size).size();
  const size_t scale = columns > 32 ? 8 : 14;
  const Html drawing = tag("svg",
                           {{"viewBox", "0 0 " + std::to_string(columns) + " " + std::to_string(rows.size())},
                            {"width", std::to_string(columns * scale)},
                            {"height", std::to_string(rows.size() * scale)},
                            {"role", "img"},
                            {"aria-label", "where the wrong elements lie"}},
                           marks_of(rows, '.', "#8b949e", ".24", "0 .38 .24 .38") +
                               marks_of(rows, '#', "#e5484d", ".84", "0 .08 .84 .08"));
  return drawing + " " +
         tag("small",
             "A square is wrong and a dot is right. The last dimension runs across; a large tensor is scaled "
             "down.");
}

Html copyable(const Html& text, const char* kind) { return tag("pre", {{"data-copy", kind}}, text); }

Html script_html(const Result& result) {
  Html file = tag("a", {{"href", "./" + result.op.repro}}, result.op.repro);
  if (result.op.script.empty() || result.op.script.size() > kMostScript || result.area == kShadowArea) {
    return file;
  }
  return file + " " + tag("small", "The call is below. Copy gives the whole script.") +
         copyable(result.op.script, "script");
}

Html value_html(const Field& field, const Result& result) {
  if (field.label == "where") {
    return picture_html(field.text);
  }
  if (field.label == "repro") {
    return script_html(result);
  }
  if (field.label == "link" && (field.text.starts_with("https://") || field.text.starts_with("http://"))) {
    return tag("a", {{"href", field.text}, {"rel", "noreferrer noopener"}}, field.text);
  }
  if (field.kind == Field::Kind::prose) {
    return field.label == "step" || field.label == "call" || field.label == "shrunk to" ||
                   field.label == "first" || field.label == "see"
               ? tag("code", field.text)
               : Html(field.text);
  }
  return field.kind == Field::Kind::command ? copyable(field.text, "text") : tag("pre", field.text);
}

Html fields_html(const std::vector<Field>& fields, const Result& result, const std::string& why) {
  Html list;
  for (auto field = fields.begin(); field != fields.end(); ++field) {
    if (field->label == "expected" && field + 1 != fields.end() && field[1].label == "found") {
      list += tag("dt", "result") + tag("dd", table_of(row_of("th", {"expected", "found"}),
                                                       row_of("td", {field->text, field[1].text}), "pair"));
      ++field;
      continue;
    }
    list += tag("dt", field->label) + tag("dd", value_html(*field, result)) + "\n";
    if (field->label == "rule" && !why.empty()) {
      list += tag("dt", "why") + tag("dd", why);
    }
  }
  return tag("dl", list);
}

Html failure_html(const Run& run, const Result& result, bool is_open) {
  const Requirement* requirement = run.requirement_of(result);
  const std::string tone = result.expected                   ? "expected"
                           : result.outcome == Outcome::pass ? "fix"
                           : fails_gate(run, result)         ? "fail"
                                                             : "warning";
  const Html summary = tag("strong", failure_label(run, result)) + " " +
                       tag("code", failure_title(run, result)) + " " +
                       tag("small", one_line(result.message, 160));
  const std::string why = requirement == nullptr ? "" : requirement->why;
  return tag("details",
             {{"class", "entry"},
              {"id", "case=" + result.id},
              {"data-tone", tone},
              {"open", is_open ? "open" : ""}},
             tag("summary", summary) + fields_html(failure_fields(run, result), result, why)) +
         "\n";
}

}  // namespace

Html failures_html(const Run& run, const Tally& tally) {
  Html all;
  const size_t shown = std::min(tally.failures.size(), kMostFailures);
  for (size_t index = 0; index < shown; ++index) {
    all += failure_html(run, *tally.failures[index], index < kMostOpen);
  }
  if (shown < tally.failures.size()) {
    all += tag("p", "And " + std::to_string(tally.failures.size() - shown) +
                        " more, under Cases and in report.json.");
  }
  return all.empty() ? tag("p", "No case failed.") : all;
}

Html load_failure_html(const LoadFailure& failure) { return fields_html(failure_fields(failure), {}, ""); }

}  // namespace conform
