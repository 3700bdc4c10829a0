#include "reports/comparison.h"

#include <nlohmann/json.hpp>

#include "harness/model/names.h"
#include "harness/model/text.h"
#include "reports/files.h"

namespace conform {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kComparisonFormat = 1;

struct Wording {
  Shift shift;
  const char* title;
  const char* one;
  const char* many;
};

constexpr std::array<Wording, 6> kWordings = {
    {{Shift::regression, "Regressions", "regression", "regressions"},
     {Shift::fix, "Fixes", "fix", "fixes"},
     {Shift::route, "Changed routes", "changed route", "changed routes"},
     {Shift::added, "Added cases", "case added", "cases added"},
     {Shift::removed, "Removed cases", "case removed", "cases removed"},
     {Shift::other, "Other changes", "other change", "other changes"}}};

std::string state_of(const Result& result, Shift shift) {
  return shift == Shift::route ? name_of(result.op.route)
         : result.waived       ? "waived"
                               : name_of(result.outcome);
}

Json side_json(const Result* result) {
  if (result == nullptr) {
    return nullptr;
  }
  Json json = {{"outcome", name_of(result->outcome)}, {"message", result->message}};
  if (result->op.route != Route::none) {
    json["route"] = name_of(result->op.route);
  }
  return json;
}

Json run_json(const Run& run) {
  return {{"backend", run.backend.name},
          {"torch_version", run.host.torch_version},
          {"started", run.started},
          {"gate", name_of(run.verdict.gate)}};
}

std::string render_json(const RunComparison& comparison) {
  Json json = {{"format", kComparisonFormat},
               {"old", run_json(comparison.before)},
               {"new", run_json(comparison.after)},
               {"differences", Json::array()}};
  for (const ComparedCase& entry : comparison.cases) {
    if (entry.shift != Shift::same) {
      json["differences"].push_back({{"id", entry.latest().id},
                                     {"kind", name_of(entry.shift)},
                                     {"old", side_json(entry.before)},
                                     {"new", side_json(entry.after)}});
    }
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::vector<Table> comparison_tables(const RunComparison& comparison) {
  std::vector<Table> tables;
  for (const Wording& wording : kWordings) {
    Table& table = tables.emplace_back(Table{.title = wording.title, .header = {"case", "change", "detail"}});
    for (const ComparedCase& entry : comparison.cases) {
      if (entry.shift == wording.shift) {
        const bool is_pair = entry.before != nullptr && entry.after != nullptr;
        const std::string change = (is_pair ? state_of(*entry.before, entry.shift) + " -> " : "") +
                                   state_of(entry.latest(), entry.shift);
        table.rows.push_back({entry.latest().id, change, one_line(entry.latest().message, 120)});
      }
    }
  }
  return tables;
}

std::string comparison_line(const RunComparison& comparison) {
  std::vector<std::string> parts;
  for (const Wording& wording : kWordings) {
    if (const size_t count = comparison.count(wording.shift); count > 0) {
      parts.push_back(std::to_string(count) + " " + (count == 1 ? wording.one : wording.many));
    } else if (wording.shift == Shift::regression) {
      parts.emplace_back("No regression");
    }
  }
  return join(parts, ", ") + (comparison.is_incomplete() ? "; the new run is incomplete" : "");
}

void write_comparison(const RunComparison& comparison, const std::filesystem::path& folder) {
  replace_file(folder / "compare.json", render_json(comparison));
  replace_file(folder / "compare.md", render_comparison_markdown(comparison));
  replace_file(folder / "compare.html", render_comparison_html(comparison));
}

}  // namespace conform
