#include "harness/protocol/answers.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/entry.h"

namespace conform {
namespace {

using nlohmann::json;

constexpr int kDeepestNesting = 16;
constexpr size_t kLongestText = 16000;
constexpr size_t kLongestMessage = 1000;
constexpr size_t kLongestScript = size_t{1} << 20U;
constexpr size_t kMostOperators = 10'000;

/// Keeps both ends: a traceback has its point last, and an exception first.
std::string bounded(const std::string& text) {
  if (text.size() <= kLongestText) {
    return printable(text);
  }
  return printable(text.substr(0, kLongestText / 2)) + "\n[...]\n" +
         printable(text.substr(text.size() - kLongestText / 2));
}

template <typename Value>
std::optional<Value> value_at(const json& answer, const char* key) {
  try {
    return answer.at(key).get<Value>();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::vector<std::string> operator_names(std::vector<std::string> names) {
  constexpr size_t longest_name = 200;
  std::erase_if(
      names, [](const std::string& name) { return name.size() > longest_name || !is_operator_name(name); });
  names.resize(std::min(names.size(), kMostOperators));
  return names;
}

/// The workload's name and its uses are known from the recording.
void take_workload(const WorkloadFacts& claimed, WorkloadFacts& facts) {
  facts.checked = std::clamp<int64_t>(claimed.checked, 0, facts.uses);
  facts.fell_back = std::clamp<int64_t>(claimed.fell_back, 0, facts.checked);
  for (const auto& [name, uses] : claimed.missing) {
    facts.missing[one_line(name)] = std::clamp<int64_t>(uses, 0, facts.uses);
  }
  facts.position = claimed.position;
  facts.module = one_line(claimed.module);
  facts.source = one_line(claimed.source);
}

/// The operator's name, the group and the script's path are the supervisor's to give.
void take_facts(const Result& claimed, Result& result) {
  const OperatorFacts& facts = claimed.op;
  result.waived = claimed.waived && claimed.outcome == Outcome::pass;
  result.op.calls = std::max<int64_t>(facts.calls, 0);
  result.op.route = facts.route;
  result.op.bare_seconds = facts.bare_seconds;
  result.op.reached = operator_names(facts.reached);
  if (!facts.workload.empty() && !result.op.workload.empty()) {
    take_workload(facts.workload.front(), result.op.workload.front());
  }
  if (claimed.outcome == Outcome::fail) {
    result.op.through = operator_names(facts.through);
    result.op.variant = one_line(facts.variant);
    // Part of a script would be worse than none.
    result.op.script = facts.script.size() <= kLongestScript ? printable(facts.script) : "";
  }
}

/// Why a worker cannot report this; empty when it can.
std::string objection(const Result& claimed) {
  switch (claimed.outcome) {
    case Outcome::pass:
      return claimed.checks > 0 ? "" : "the probe finished without making a check";
    case Outcome::fail:
    case Outcome::unsupported:
    case Outcome::skipped:
    case Outcome::error:
      return "";
    default:
      return "the worker reported '" + name_of(claimed.outcome) + "', which is not its to judge";
  }
}

}  // namespace

json parse_answer(std::string_view line) {
  // Copying a JSON value recurses, so deep ones are dropped.
  const auto shallow = [](int depth, json::parse_event_t, json&) { return depth <= kDeepestNesting; };
  json answer = json::parse(line, shallow, /*allow_exceptions=*/false);
  if (!answer.is_object()) {
    return nullptr;
  }
  return answer;
}

std::string text_at(const json& answer, const char* key) {
  const auto found = answer.find(key);
  return found != answer.end() && found->is_string() ? bounded(found->get_ref<const std::string&>()) : "";
}

bool flag_at(const json& answer, const char* key) { return value_at<bool>(answer, key).value_or(false); }

pid_t pid_in(const json& answer) {
  const auto found = answer.find("pid");
  if (found == answer.end() || !found->is_number_unsigned()) {
    return 0;
  }
  const auto pid = found->get<uint64_t>();
  return pid > 1 && pid <= uint64_t{std::numeric_limits<pid_t>::max()} ? static_cast<pid_t>(pid) : 0;
}

std::optional<RuntimeInfo> host_in(const json& answer) {
  std::optional<RuntimeInfo> host = value_at<RuntimeInfo>(answer, "host");
  if (host) {
    host->torch_version = one_line(host->torch_version);
    host->python_version = one_line(host->python_version);
    host->executable = one_line(host->executable, kLongestMessage);
  }
  return host;
}

std::optional<BackendInfo> backend_in(const json& answer) {
  std::optional<BackendInfo> backend = value_at<BackendInfo>(answer, "backend");
  if (backend) {
    backend->name = one_line(backend->name);
  }
  return backend;
}

std::vector<std::string> operators_in(const json& answer) {
  return operator_names(
      value_at<std::vector<std::string>>(answer, "operators").value_or(std::vector<std::string>()));
}

std::vector<std::string> files_in(const json& answer) {
  return value_at<std::vector<std::string>>(answer, "files").value_or(std::vector<std::string>());
}

std::optional<Result> result_in(const json& answer, const PlannedCase& planned) {
  const std::optional<Result> claimed = value_at<Result>(answer, "result");
  if (!claimed || claimed->id != planned.definition->id || claimed->checks < 0) {
    return std::nullopt;
  }
  Result result = blank_result(planned);
  if (std::string reason = objection(*claimed); !reason.empty()) {
    result.outcome = Outcome::error;
    result.message = std::move(reason);
    return result;
  }
  result.outcome = claimed->outcome;
  if (result.outcome == Outcome::skipped) {
    result.skip = claimed->skip == SkipKind::none || claimed->skip == SkipKind::configured
                      ? SkipKind::not_applicable
                      : claimed->skip;
  }
  result.checks = claimed->checks;
  result.message = one_line(claimed->message, kLongestMessage);
  for (const auto field : {&Evidence::step, &Evidence::expected, &Evidence::found, &Evidence::first,
                           &Evidence::hint, &Evidence::picture, &Evidence::signal, &Evidence::stack}) {
    result.evidence.*field = bounded(claimed->evidence.*field);
  }
  if (!result.op.name.empty()) {
    take_facts(*claimed, result);
  }
  return result;
}

}  // namespace conform
