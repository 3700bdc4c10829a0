// The first screen of a shadowed program, with its plots of drift.

#include <cmath>

#include "harness/base/text.h"
#include "harness/results/workloads.h"
#include "reports/html/sections.h"
#include "reports/summary/shadow_tables.h"

namespace conform {
namespace {

constexpr double kPlotLeft = 52;
constexpr double kPlotWidth = 560;
constexpr double kPlotTop = 10;
constexpr double kPlotHeight = 170;
// Powers of ten. The lowest line stands for no drift at all.
constexpr int kLeastPower = -9;
constexpr int kMostPower = 1;

double height_of(double drift) {
  const double power =
      drift > 0 ? std::clamp<double>(std::log10(drift), kLeastPower + 0.5, kMostPower) : kLeastPower;
  return kPlotTop + (kPlotHeight * (kMostPower - power) / (kMostPower - kLeastPower));
}

std::string label_of(const DriftPoint& point) {
  return point.step > 0         ? "step " + std::to_string(point.step)
         : point.module.empty() ? "outside any module"
                                : one_line(point.module, 120);
}

Html plot_text(double x, double y, const char* anchor, const std::string& text) {
  return tag("text", {{"x", decimal(x, 1)}, {"y", decimal(y, 1)}, {"text-anchor", anchor}}, text);
}

Html axes_html(const std::vector<DriftPoint>& points) {
  Html axes;
  for (int power = kLeastPower; power <= kMostPower; power += power == kLeastPower ? 1 : 2) {
    const double y = height_of(power == kLeastPower ? 0 : std::pow(10.0, power));
    axes += tag("path",
                {{"class", "grid"},
                 {"d", "M" + decimal(kPlotLeft, 0) + " " + decimal(y, 1) + "h" + decimal(kPlotWidth, 0)}},
                {}) +
            plot_text(kPlotLeft - 6, y + 4, "end",
                      power == kLeastPower ? "0"
                      : power == 0         ? "1"
                                           : "1e" + std::to_string(power));
  }
  const double below = kPlotTop + kPlotHeight + 18;
  axes += plot_text(kPlotLeft, below, "start", one_line(label_of(points.front()), 40));
  return points.size() == 1
             ? axes
             : axes + plot_text(kPlotLeft + kPlotWidth, below, "end", one_line(label_of(points.back()), 40));
}

Html series_html(const std::vector<DriftPoint>& points, std::optional<float> DriftPoint::* pass,
                 const char* name) {
  std::string line;
  Html marks;
  for (size_t index = 0; index < points.size(); ++index) {
    if (const std::optional<float> drift = points[index].*pass) {
      const std::string x = decimal(
          kPlotLeft + (kPlotWidth * (static_cast<double>(index) + 0.5) / static_cast<double>(points.size())),
          1);
      const std::string y = decimal(height_of(*drift), 1);
      line += join({line.empty() ? "M" : "L", x, y}, " ");
      marks += tag("circle", {{"cx", x}, {"cy", y}, {"r", "3"}},
                   tag("title", label_of(points[index]) + ", " + name + ": " + drift_text(*drift)));
    }
  }
  return line.empty() ? Html() : tag("g", {{"class", name}}, tag("path", {{"d", line}}, {}) + marks);
}

Html plot_html(const std::string& title, const std::vector<DriftPoint>& points) {
  if (points.empty()) {
    return {};
  }
  Table numbers{.header = {"where", "forward", "backward"}, .numeric = true};
  for (const DriftPoint& point : points) {
    numbers.rows.push_back({label_of(point), point.forward ? drift_text(*point.forward) : "",
                            point.backward ? drift_text(*point.backward) : ""});
  }
  const Html backward = series_html(points, &DriftPoint::backward, "backward");
  const Html plot =
      tag("svg", {{"class", "plot"}, {"viewBox", "0 0 620 205"}, {"role", "img"}, {"aria-label", title}},
          axes_html(points) + backward + series_html(points, &DriftPoint::forward, "forward"));
  const Html legend =
      tag("p", {{"class", "legend"}},
          tag("span", {{"class", "forward"}}, "● forward") +
              (backward.empty() ? Html() : tag("span", {{"class", "backward"}}, "○ backward")) +
              tag("small", "The distance from the CPU's result, as a share of its size."));
  return card(title, plot + legend + tag("details", tag("summary", "As numbers") + table_of(numbers)));
}

Html first_wrong_html(const Run& run) {
  const std::vector<WorkloadSummary> summaries = summarize_workloads(run);
  const Result* first = summaries.empty() ? nullptr : summaries.front().first_wrong;
  if (first == nullptr) {
    return {};
  }
  const std::string& inputs = first->op.workload.front().inputs;
  return tag("p", tag("strong", link_to("case", first->id, one_line(describe_site(site_of(*first)))))) +
         tag("p", one_line(first->message)) +
         (inputs.empty() ? Html() : tag("p", tag("small", "Inputs: " + one_line(inputs))));
}

Html card_of(const Table& table, size_t case_column = SIZE_MAX) {
  return card(table.title, table_of(table, case_column));
}

}  // namespace

Html shadow_html(const Run& run, const Html& changes) {
  const DriftSummary drift = run.shadow.value().drift.value_or(DriftSummary());
  return tag("div", card("The first wrong call", first_wrong_html(run)) + changes +
                        card_of(missing_table(run)) + card_of(program_table(run)) +
                        card_of(wrong_call_table(run), 0) + card_of(fallback_table(run).limited_to(25)) +
                        card_of(unchecked_table(run), 0)) +
         tag("div", card_of(drift_table(run)) + plot_html("Drift by module", drift.by_module) +
                        plot_html("Drift by step", drift.by_step));
}

}  // namespace conform
