// report.html, and those of its views that are plain tables.

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "reports/html/sections.h"
#include "reports/reports.h"

namespace conform {

extern const std::string_view kRunPage;
extern const std::string_view kRunScript;

namespace {

constexpr size_t kMostRows = 500;

size_t count_operators(const Run& run) {
  std::set<std::string_view> names;
  for (const Result& result : run.results) {
    if (result.area == "ops" && !result.op.name.empty()) {
      names.insert(result.op.name);
    }
  }
  return names.size();
}

Html unreached_html(const Run& run) {
  if (!run.unreached) {
    return {};
  }
  const std::string title =
      counted(run.unreached->size(), "overload") + " that need a kernel and that no call reached";
  return tag("details", {{"id", "unreached"}},
             tag("summary", title) + tag("p", "A fault in one of these would go unseen.") +
                 tag("code", join(*run.unreached, ", ")));
}

Html capabilities_html(const Run& run) {
  Html rows;
  for (const Table::Row& row : capability_table(run).rows) {
    const std::string declared = run.policy.declared.contains(row[0]) ? " (declared)" : "";
    rows += row_of("td",
                   {link_to("case", run.capabilities.at(row[0]), row[0]) + declared, status(row[1]), row[2]});
  }
  return rows.empty() ? tag("p", "This run checked none.")
                      : table_of(row_of("th", {"capability", "state", "detail"}), rows);
}

Html not_run_html(const Tally& tally) {
  Html rows;
  size_t count = 0;
  for (const std::vector<Group>* groups : {&tally.blocked, &tally.not_judged}) {
    for (const Group& group : *groups) {
      if (++count <= kMostRows) {
        rows += row_of("td", {status(name_of(group.first->outcome)), group.cases, group.first->message,
                              case_link(group.first->id)});
      }
    }
  }
  const Html more = count <= kMostRows
                        ? Html()
                        : tag("p", "And " + counted(count - kMostRows, "more reason") + ", under Cases.");
  return rows.empty() ? tag("p", "Every planned case ran.")
                      : table_of(row_of("th", {"outcome", "cases", "reason", "the first"}), rows) + more;
}

Html requirements_html(const Tally& tally) {
  Html all;
  for (const AreaTally& area : tally.areas) {
    Html rows;
    for (const RequirementTally& entry : area.requirements) {
      const Requirement& requirement = *entry.requirement;
      const Html rule = link_to("requirement", requirement.slug, requirement.slug) + " " +
                        tag("small", requirement.statement);
      rows += row_of("td", {status(standing_name(entry.standing)), rule, name_of(requirement.level),
                            name_of(requirement.profile),
                            std::to_string(entry.passed) + "/" + std::to_string(entry.cases)});
    }
    const std::string title = area.area + ": " + std::to_string(area.count(Standing::met)) + " of " +
                              std::to_string(area.total()) + " met";
    all += tag("details", {{"class", "entry"}},
               tag("summary", title) +
                   table_of(row_of("th", {"standing", "requirement", "level", "profile", "passed"}), rows));
  }
  return all;
}

}  // namespace

std::string render_html(const Run& run) {
  const Tally tally(run);
  return fill(kRunPage,
              {{"head", page_head(gate_line(run) + ": " + backend_title(run))},
               {"kind", run.shadow ? "shadow" : "run"},
               {"verdict", verdict_html(run, tally)},
               {"overview", overview_html(run, tally)},
               {"failure_count",
                static_cast<size_t>(std::ranges::count_if(
                    tally.failures, [](const Result* result) { return result->outcome != Outcome::pass; }))},
               {"failures", failures_html(run, tally)},
               {"case_count", run.results.size()},
               {"operator_count", count_operators(run)},
               {"unreached", unreached_html(run)},
               {"workloads", workloads_html(run)},
               {"capabilities", capabilities_html(run)},
               {"not_run", not_run_html(tally)},
               {"requirements", requirements_html(tally)},
               {"command", run.command},
               {"about", "Started " + run.started + " with seed " + std::to_string(run.seed) +
                             " by openreg-conform " + run.tool_version + "."},
               {"data", case_data(run)},
               {"script", Html::trusted(kPageScript) + Html::trusted(kRunScript)}});
}

}  // namespace conform
