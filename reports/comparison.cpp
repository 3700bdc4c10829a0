#include "reports/comparison.h"

#include <nlohmann/json.hpp>

#include "harness/base/files.h"
#include "harness/base/names.h"
#include "harness/base/text.h"

namespace conform {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kComparisonFormat = 1;

struct Wording {
  DiffKind kind;
  const char* title;
  const char* one;
  const char* many;
};

constexpr std::array<Wording, 6> kWordings = {
    {{DiffKind::regression, "Regressions", "regression", "regressions"},
     {DiffKind::fix, "Fixes", "fix", "fixes"},
     {DiffKind::route, "Changed routes", "changed route", "changed routes"},
     {DiffKind::added, "Added cases", "case added", "cases added"},
     {DiffKind::removed, "Removed cases", "case removed", "cases removed"},
     {DiffKind::other, "Other changes", "other change", "other changes"}}};

std::string state_of(const Result& result, DiffKind kind) {
  return kind == DiffKind::route ? name_of(result.op.route)
         : result.waived         ? "waived"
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

std::string render_json(const RunDiff& comparison) {
  Json json = {{"format", kComparisonFormat},
               {"old", run_json(comparison.before)},
               {"new", run_json(comparison.after)},
               {"differences", Json::array()}};
  for (const ComparedCase& entry : comparison.cases) {
    if (entry.kind != DiffKind::same) {
      json["differences"].push_back({{"id", entry.latest().id},
                                     {"kind", name_of(entry.kind)},
                                     {"old", side_json(entry.before)},
                                     {"new", side_json(entry.after)}});
      if (!entry.why.empty()) {
        json["differences"].back()["why"] = entry.why;
      }
    }
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::vector<Table> comparison_tables(const RunDiff& comparison) {
  std::vector<Table> tables;
  for (const Wording& wording : kWordings) {
    Table& table = tables.emplace_back(Table{.title = wording.title, .header = {"case", "change", "detail"}});
    for (const ComparedCase& entry : comparison.cases) {
      if (entry.kind == wording.kind) {
        const bool is_pair = entry.before != nullptr && entry.after != nullptr;
        const std::string change = (is_pair ? state_of(*entry.before, entry.kind) + " -> " : "") +
                                   state_of(entry.latest(), entry.kind);
        table.rows.push_back({entry.latest().id, change,
                              one_line(entry.why.empty() ? entry.latest().message : entry.why, 120)});
      }
    }
  }
  return tables;
}

std::string comparison_line(const RunDiff& comparison) {
  std::vector<std::string> parts;
  for (const Wording& wording : kWordings) {
    if (const size_t count = comparison.count(wording.kind); count > 0) {
      parts.push_back(std::to_string(count) + " " + (count == 1 ? wording.one : wording.many));
    } else if (wording.kind == DiffKind::regression) {
      parts.emplace_back("No regression");
    }
  }
  return join(parts, ", ") + (comparison.is_incomplete() ? "; the new run is incomplete" : "");
}

void write_comparison(const RunDiff& comparison, const std::filesystem::path& folder) {
  replace_file(folder / "compare.json", render_json(comparison));
  replace_file(folder / "compare.md", render_comparison_markdown(comparison));
  replace_file(folder / "compare.html", render_comparison_html(comparison));
}

}  // namespace conform
