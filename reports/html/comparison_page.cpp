// compare.html.

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/gate/verdict.h"
#include "reports/comparison.h"
#include "reports/html/sections.h"

namespace conform {

extern const std::string_view kComparisonPage;
extern const std::string_view kComparisonScript;

namespace {

Html side_html(const Result* result, bool is_same) {
  if (result == nullptr) {
    return tag("small", "not in this run");
  }
  const Html state = status(result->waived ? "waived" : name_of(result->outcome)) +
                     (result->op.route == Route::none ? "" : " " + name_of(result->op.route));
  return is_same ? state : state + " " + tag("small", one_line(result->message, 200));
}

Html rows_html(const RunDiff& comparison, DiffKind kind) {
  Html rows;
  const bool is_same = kind == DiffKind::same;
  for (const ComparedCase& entry : comparison.cases) {
    if (entry.kind == kind) {
      const Html cells =
          tag("td", is_same ? Html() : tag("strong", {{"data-tone", name_of(kind)}}, name_of(kind))) +
          tag("td", case_link(entry.latest().id) +
                        (entry.why.empty() ? Html() : Html(" ") + tag("small", entry.why))) +
          tag("td", side_html(entry.before, is_same)) + tag("td", side_html(entry.after, is_same));
      rows += tag("tr",
                  {{"id", "case=" + entry.latest().id},
                   {"data-shift", name_of(kind)},
                   {"hidden", is_same ? "hidden" : ""}},
                  cells) +
              "\n";
    }
  }
  return rows;
}

Html run_html(const char* title, const Run& run) {
  const Tally tally(run);
  std::vector<std::string> met;
  for (const auto& [profile, is_met] : run.verdict.profiles) {
    if (is_met) {
      met.push_back(name_of(profile));
    }
  }
  return card(title, tag("p", tag("strong", "Gate ") + status(name_of(run.verdict.gate)) +
                                  " · profiles met: " + (met.empty() ? "none" : join(met, ", "))) +
                         tag("p", requirement_line(tally)) +
                         tag("p", {{"class", "quiet"}},
                             setting_line(run) + " · " + case_line(run, tally) + " · " + run.started));
}

}  // namespace

std::string render_comparison_html(const RunDiff& comparison) {
  Html rows;
  for (size_t kind = 0; kind < names<DiffKind>().size(); ++kind) {
    rows += rows_html(comparison, static_cast<DiffKind>(kind));
  }
  const int code = comparison.exit_code();
  return fill(kComparisonPage,
              {{"title", comparison_line(comparison)},
               {"tone", code == kExitPassed   ? "pass"
                        : code == kExitFailed ? "fail"
                                              : "incomplete"},
               {"head", page_head(comparison_line(comparison))},
               {"runs", run_html("Old", comparison.before) + run_html("New", comparison.after)},
               {"rows", rows},
               {"script", Html::trusted(kPageScript) + Html::trusted(kComparisonScript)}});
}

}  // namespace conform
