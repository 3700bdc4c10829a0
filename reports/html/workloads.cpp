// A section for each recorded program.

#include "harness/results/workloads.h"

#include "harness/base/text.h"
#include "reports/html/sections.h"

namespace conform {
namespace {

Html workload_html(const WorkloadSummary& summary) {
  const std::string verdict = summary.verdict();
  const std::string tone = verdict == "runs"      ? "pass"
                           : verdict == "wrong"   ? "fail"
                           : verdict == "unknown" ? "skipped"
                                                  : "blocked";
  Html content =
      tag("p", tag("span", {{"class", "status"}, {"data-tone", tone}}, Html(sign_of(tone)) + " " + verdict) +
                   " · " + link_to("q", "workload." + summary.name + ".", counted(summary.uses, "call")) +
                   ", " + percent(summary.checked, summary.uses) + " checked; " +
                   percent(summary.fell_back, summary.computing) +
                   " of those that compute something fall back to the CPU");
  if (const std::string coverage = describe_coverage(summary); !coverage.empty() && summary.missing.empty()) {
    content += tag("p", tag("small", coverage));
  }
  if (const Result* wrong = summary.first_wrong) {
    content += tag(
        "p",
        tag("strong", "First wrong: ") + link_to("case", wrong->id, describe_origin(*wrong)) + " " +
            tag("small", one_line(wrong->message) +
                             (wrong->evidence.hint.empty() ? "" : "; " + one_line(wrong->evidence.hint))));
  }
  Html rows;
  for (const auto& [name, uses] : summary.missing) {
    rows += row_of("td", {tag("code", name), std::to_string(uses)});
  }
  return card(summary.name,
              content + table_of(row_of("th", {"missing", "calls that need it"}), rows, "numeric"));
}

}  // namespace

Html workloads_html(const Run& run) {
  Html all;
  for (const WorkloadSummary& summary : summarize_workloads(run)) {
    all += workload_html(summary);
  }
  return all.empty()
             ? tag("p", "This run replayed none. openreg-conform record makes one of your own program.")
             : all;
}

}  // namespace conform
