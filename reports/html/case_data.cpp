// The results for report.js, which has the meaning of each position.

#include <nlohmann/json.hpp>

#include <unordered_map>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "reports/html/sections.h"
#include "reports/reports.h"

namespace conform {
namespace {

/// With no angle brackets, nothing in it can end its script element.
std::string dump(const nlohmann::json& json) {
  std::string out;
  for (const char byte : dump_json(json)) {
    out += byte == '<' ? std::string_view("\\u003c") : byte == '>' ? "\\u003e" : std::string_view(&byte, 1);
  }
  return out;
}

/// Most texts repeat, so a case holds their numbers.
class Texts {
 public:
  size_t number(const std::string& text) {
    const auto [place, is_new] = numbers_.try_emplace(text, list.size());
    if (is_new) {
      list.push_back(printable(text));
    }
    return place->second;
  }

  nlohmann::json list = nlohmann::json::array();

 private:
  std::unordered_map<std::string, size_t> numbers_;
};

std::string marks_of(const Run& run, const Result& result) {
  std::vector<std::string> marks;
  for (const auto& [name, holds] :
       {std::pair{"expected", result.expected}, {"waived", result.waived}, {"flaky", result.flaky}}) {
    if (holds) {
      marks.emplace_back(name);
    }
  }
  if (const BaselineChange* change = run.change_of(result)) {
    marks.push_back(name_of(change->change));
  }
  return join(marks, " ");
}

}  // namespace

Html case_data(const Run& run) {
  Texts texts;
  std::string cases;
  for (const Result& result : run.results) {
    const bool ends_with_id = result.rerun.ends_with(" " + result.id);
    const std::string rerun =
        ends_with_id ? result.rerun.substr(0, result.rerun.size() - result.id.size()) : result.rerun;
    cases += cases.empty() ? "" : ",\n";
    cases +=
        dump({printable(result.id), texts.number(name_of(result.outcome)), texts.number(result.requirement),
              texts.number(result.message), texts.number(marks_of(run, result)), texts.number(result.cause),
              texts.number(result.op.name),
              texts.number(result.op.route == Route::none ? "" : name_of(result.op.route)),
              texts.number(result.op.group), texts.number(rerun), result.checks, result.op.calls});
  }
  nlohmann::json signs = nlohmann::json::object();
  for (const std::string& name : names<Outcome>()) {
    signs[name] = sign_of(name);
  }
  for (const char* name : {"waived", "expected"}) {
    signs[name] = sign_of(name);
  }
  nlohmann::json rules = nlohmann::json::object();
  for (const auto& [slug, requirement] : run.requirements) {
    rules[printable(slug)] = printable(requirement.statement);
  }
  nlohmann::json overloads = nlohmann::json::array();
  for (const OverloadGroup& group : run.overloads) {
    nlohmann::json operators = nlohmann::json::array();
    std::ranges::transform(group.operators, std::back_inserter(operators),
                           [](const std::string& name) { return printable(name); });
    overloads.push_back({name_of(group.status), printable(group.reason), std::move(operators)});
  }
  const ScriptFrame frame = script_frame(run);
  const nlohmann::json rest = {{"overloads", std::move(overloads)},
                               {"texts", std::move(texts.list)},
                               {"signs", signs},
                               {"rules", rules},
                               {"frame", {printable(frame.before), printable(frame.after)}}};
  return Html::trusted("[" + dump(rest) + ",[\n" + cases + "]]");
}

}  // namespace conform
