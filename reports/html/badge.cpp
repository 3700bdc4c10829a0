#include "harness/base/names.h"
#include "reports/html/markup.h"
#include "reports/reports.h"

namespace conform {

extern const std::string_view kBadge;

std::string render_badge(const Run& run) {
  const Tally tally(run);
  const Gate gate = run.verdict.gate;
  std::string text = gate == Gate::pass ? "passed" : gate == Gate::fail ? "failed" : "incomplete";
  std::string best;
  for (const auto& [profile, is_met] : run.verdict.profiles) {
    best = is_met ? ", " + name_of(profile) : best;
  }
  text += ", " + std::to_string(tally.count(Standing::met)) + "/" + std::to_string(tally.total()) + best;
  constexpr size_t label_width = 110;
  const size_t text_width = text.size() * 13 / 2;
  return fill(kBadge, {{"text", text},
                       {"colour", gate == Gate::pass   ? "#1a7f37"
                                  : gate == Gate::fail ? "#c9222e"
                                                       : "#946300"},
                       {"text_width", text_width},
                       {"width", label_width + text_width + 12}});
}

}  // namespace conform
