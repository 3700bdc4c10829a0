// The layout of a baseline, in which one changed kernel changes few lines.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/catalog/patterns.h"
#include "harness/gate/baseline.h"

namespace conform {
namespace {

using Words = std::vector<std::string>;

std::string quoted(const std::string& text) { return nlohmann::json(valid_utf8(text)).dump(); }

Words all_quoted(Words items) {
  std::ranges::transform(items, items.begin(), [](const std::string& item) { return quoted(item); });
  return items;
}

/// A list, or with braces an object, that has an item on each line and closes at `indent`.
std::string tall_list(const Words& items, const std::string& indent, std::string brackets = "[]") {
  const std::string inner = "\n" + indent + "  ";
  return items.empty() ? brackets : brackets.insert(1, inner + join(items, "," + inner) + "\n" + indent);
}

std::string entries_text(const Baseline& baseline, bool flaky) {
  std::map<std::tuple<Note, Outcome, Depth>, std::set<std::string>> alike;
  for (const BaselineEntry& entry : baseline.entries) {
    if (entry.flaky == flaky) {
      alike[{entry.note, entry.outcome, entry.depth}].insert(entry.pattern);
    }
  }
  Words groups;
  for (const auto& [shared, patterns] : alike) {
    const auto& [note, outcome, depth] = shared;
    std::string keys = "\"reason\": " + quoted(note.reason);
    keys += note.link.empty() ? "" : ", \"link\": " + quoted(note.link);
    keys +=
        outcome == BaselineEntry::usual_outcome(flaky) ? "" : ", \"outcome\": " + quoted(name_of(outcome));
    keys += depth == baseline.depth ? "" : ", \"depth\": " + quoted(name_of(depth));
    groups.push_back("{ " + keys + ", \"cases\": " +
                     tall_list(all_quoted({patterns.begin(), patterns.end()}), "    ") + " }");
  }
  return tall_list(groups, "  ");
}

std::string operators_text(const Baseline& baseline) {
  using Alike = std::pair<Route, bool>;
  std::map<std::pair<std::string, Alike>, Words> dtypes_of;
  for (const auto& [id, shown] : baseline.shown) {
    if (shown.worked && is_listed_by_operator(id)) {
      const std::string name = operator_in(id);
      const std::string short_name = name.starts_with("aten::") ? name.substr(name.find(':') + 2) : name;
      dtypes_of[{short_name, {shown.route, shown.has_counts}}].push_back(dtype_in(id));
    }
  }
  std::map<std::pair<Alike, Words>, Words> names_of;
  for (const auto& [key, kinds] : dtypes_of) {
    names_of[{key.second, kinds}].push_back(key.first);
  }
  Words groups;
  for (const auto& [key, names] : names_of) {
    const auto& [route, has_counts] = key.first;
    groups.push_back("{ " + (route == Route::none ? "" : "\"route\": " + quoted(name_of(route)) + ", ") +
                     (has_counts ? "\"counted\": true, " : "") + "\"dtypes\": [" +
                     join(all_quoted(key.second), ", ") +
                     "], \"names\": " + tall_list(all_quoted(names), "    ") + " }");
  }
  return tall_list(groups, "  ");
}

Words counts_lines(const Baseline& baseline, Counts Shown::* counts) {
  Words lines;
  for (const auto& [id, shown] : baseline.shown) {
    Words parts;
    for (const auto& [name, count] : shown.*counts) {
      parts.push_back(quoted(name) + ": " + std::to_string(count));
    }
    if (!parts.empty()) {
      lines.push_back(quoted(id) + ": { " + join(parts, ", ") + " }");
    }
  }
  return lines;
}

Words passes_lines(const Baseline& baseline) {
  constexpr size_t widest = 100;
  std::map<std::string, Words> families;
  for (const auto& [id, shown] : baseline.shown) {
    if (shown.worked && !is_listed_by_operator(id)) {
      const std::string family(family_of_case(id));
      families[family].push_back(quoted(id.substr(std::min(id.size(), family.size() + 1))));
    }
  }
  Words lines;
  for (const auto& [family, combinations] : families) {
    const std::string flat = "[" + join(combinations, ", ") + "]";
    lines.push_back(quoted(family) + ": " + (flat.size() <= widest ? flat : tall_list(combinations, "    ")));
  }
  return lines;
}

}  // namespace

std::string serialize_baseline(const Baseline& baseline) {
  const Words capabilities(baseline.capabilities.begin(), baseline.capabilities.end());
  Words members{"\"format\": " + std::to_string(kBaselineFormat),
                "\"depth\": " + quoted(name_of(baseline.depth)),
                "\"failures\": " + entries_text(baseline, /*flaky=*/false),
                "\"flaky\": " + entries_text(baseline, /*flaky=*/true)};
  const auto add_if_any = [&](const std::string& key, const Words& items, const char* brackets) {
    if (!items.empty()) {
      members.push_back(quoted(key) + ": " + tall_list(items, "  ", brackets));
    }
  };
  if (const CallSettings& settings = baseline.settings; settings != CallSettings()) {
    members.push_back(R"("calls": { "depth": )" + quoted(name_of(settings.depth)) + ", \"seed\": " +
                      std::to_string(settings.seed) + ", \"torch\": " + quoted(settings.torch) +
                      ", \"generator\": " + std::to_string(settings.generator) + " }");
  }
  add_if_any("findings", counts_lines(baseline, &Shown::findings), "{}");
  add_if_any("refused", counts_lines(baseline, &Shown::refused), "{}");
  Words waived;
  for (const auto& [id, shown] : baseline.shown) {
    waived.insert(waived.end(), shown.waived ? 1 : 0, quoted(id));
  }
  add_if_any("waived", waived, "[]");
  members.push_back("\"capabilities\": " + tall_list(all_quoted(capabilities), "  "));
  members.push_back("\"operators\": " + operators_text(baseline));
  add_if_any("passes", passes_lines(baseline), "{}");
  return tall_list(members, "", "{}") + "\n";
}

}  // namespace conform
