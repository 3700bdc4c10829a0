// The first screen.

#include <algorithm>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "reports/html/sections.h"

namespace conform {
namespace {

constexpr size_t kMostCauses = 6;

Html causes_html(const Tally& tally) {
  const std::vector<Cause>& causes = tally.causes;
  Html rows;
  for (size_t index = 0; index < std::min(causes.size(), kMostCauses); ++index) {
    const Cause& cause = causes[index];
    const Html name = link_to("case", cause.example->id, one_line(cause.title, 120)) +
                      (cause.is_known ? " (known)" : "") + " " +
                      tag("small", one_line(cause.example->message, 110)) + " " +
                      tag("small", tag("code", one_line(cause.symbol, 80)) + " " + one_line(cause.advice));
    const size_t blocked = cause.cases.size() - cause.failed;
    rows += row_of("td", {name, cause.failed, blocked == 0 ? Html() : Html(blocked)});
  }
  const Html more = causes.size() <= kMostCauses
                        ? Html()
                        : tag("p", link_to("view", "failures",
                                           "And " + counted(causes.size() - kMostCauses, "more cause")));
  return table_of(row_of("th", {"cause", "fails", "blocks"}), rows, "numeric") + more;
}

Html changes_html(const Run& run) {
  if (!run.baseline) {
    return {};
  }
  const Table table = baseline_table(run);
  std::vector<std::pair<std::string, size_t>> kinds;
  Html rows;
  for (const Table::Row& row : table.rows) {
    if (kinds.empty() || kinds.back().first != row[0]) {
      kinds.emplace_back(row[0], 0);
    }
    ++kinds.back().second;
    const Html subject = run.baseline->changes.contains(row[1]) ? case_link(row[1]) : tag("code", row[1]);
    rows += row_of("td", {tag("strong", row[0]), subject + " " + tag("small", row[2])});
  }
  Html counts;
  for (const auto& [kind, count] : kinds) {
    counts += Html(counts.empty() ? "" : " · ") + kind + ": " + tag("strong", count);
  }
  constexpr size_t most_open = 3;
  return rows.empty() ? tag("p", "Nothing has changed.")
                      : tag("details", {{"open", table.rows.size() <= most_open ? "open" : ""}},
                            tag("summary", counts) + table_of(row_of("th", {"change", "case"}), rows));
}

/// A square for each requirement, the worst first.
Html areas_html(const Tally& tally) {
  Html rows;
  std::set<std::string> shown;
  for (const AreaTally& area : tally.areas) {
    std::vector<RequirementTally> sorted = area.requirements;
    std::erase_if(sorted, [](const RequirementTally& entry) { return entry.requirement->detects; });
    std::ranges::stable_sort(sorted, std::greater(), &RequirementTally::standing);
    Html squares;
    for (const RequirementTally& entry : sorted) {
      const std::string& standing = *shown.insert(standing_name(entry.standing)).first;
      // The area's link is the keyboard's way there.
      squares += tag("a",
                     {{"href", "#requirement=" + entry.requirement->slug},
                      {"data-tone", standing},
                      {"title", entry.requirement->slug + ": " + standing},
                      {"tabindex", "-1"}},
                     sign_of(standing));
    }
    rows += row_of("td", {link_to("area", area.area, area.area),
                          std::to_string(area.count(Standing::met)) + "/" + std::to_string(sorted.size()),
                          tag("div", {{"class", "squares"}}, squares)});
  }
  Html legend;
  for (const std::string& standing : shown) {
    legend += status(standing) + " ";
  }
  return table_of(row_of("th", {"area", "met", "each requirement"}), rows, "areas") +
         tag("p", {{"class", "legend"}}, legend);
}

Html models_html(const Run& run) {
  std::map<std::string, Html> by_verdict;
  for (const WorkloadSummary& summary : summarize_workloads(run)) {
    Html& names = by_verdict[summary.verdict()];
    names += Html(names.empty() ? "" : ", ") + link_to("view", "workloads", summary.name);
  }
  Html rows;
  for (const auto& [verdict, names] : by_verdict) {
    rows += row_of("td", {tag("strong", verdict), names});
  }
  return table_of(row_of("th", {"verdict", "models"}), rows);
}

Html profiles_html(const Run& run) {
  Html rows;
  for (const ProfileGroup& group : profile_groups(run)) {
    rows += row_of("td", {group.names, status(group.status) + " " + tag("small", group.gap)});
  }
  return table_of(row_of("th", {"profile", "status"}), rows);
}

}  // namespace

Html verdict_html(const Run& run, const Tally& tally) {
  const std::string& gate = name_of(run.verdict.gate);
  Html content = tag("h1", tag("span", {{"aria-hidden", "true"}}, sign_of(gate)) + " " + gate_line(run) +
                               ": " + backend_title(run));
  for (const std::string& reason : run.verdict.reasons) {
    content += tag("p", one_line(reason, 1200));
  }
  for (const std::string& note : run.verdict.notes) {
    content += tag("p", "Note: " + one_line(note, 1200));
  }
  Html profiles;
  for (const auto& [profile, is_met] : run.verdict.profiles) {
    const char* standing = is_met ? "met" : "not met";
    profiles += tag("span", {{"class", "status profile"}, {"data-tone", standing}, {"title", standing}},
                    Html(sign_of(standing)) + " " + name_of(profile)) +
                " ";
  }
  if (!run.shadow) {
    content += tag("p", profiles + (run.precision.empty() ? "" : "with " + run.precision + " ") + "· " +
                            requirement_line(tally));
  }
  content += tag("p", {{"class", "quiet"}}, setting_line(run) + " · " + case_line(run, tally));
  return tag("div", {{"class", "verdict"}, {"data-tone", gate}}, content);
}

Html overview_html(const Run& run, const Tally& tally) {
  if (run.load_failure) {
    return card("The backend did not load", load_failure_html(*run.load_failure), "wide");
  }
  if (run.shadow) {
    return shadow_html(run, card("Since the baseline", changes_html(run)));
  }
  const Table refusals = refusal_table(run).limited_to(20);
  return tag("div", card("Since the baseline", changes_html(run)) +
                        card("Fix these first", causes_html(tally)) + card("Profiles", profiles_html(run)) +
                        card("Models", models_html(run)) +
                        card("Operators by route", table_of(route_table(run, tally))) +
                        card(refusals.title, table_of(refusals))) +
         tag("div", card("Requirements by area", areas_html(tally)) +
                        card("Frameworks", table_of(framework_table(tally))));
}

}  // namespace conform
