#include "harness/protocol/answers.h"

#include <nlohmann/json.hpp>
#include <sys/types.h>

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
constexpr size_t kMostKinds = 1000;
constexpr size_t kMostOperators = 10'000;

/// Keeps both ends: a traceback has its point last, and an exception first.
std::string bounded(const std::string& text) {
  if (text.size() <= kLongestText) {
    return printable(text);
  }
  return printable(text.substr(0, kLongestText / 2)) + "\n[...]\n" +
         printable(text.substr(text.size() - kLongestText / 2));
}

/// Zero unless it could be the id of a host.
int64_t plausible_pid(int64_t pid) { return pid > 1 && pid <= std::numeric_limits<pid_t>::max() ? pid : 0; }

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
  facts.computing = std::clamp<int64_t>(claimed.computing.value_or(0), 0, facts.checked);
  facts.fell_back = std::clamp<int64_t>(claimed.fell_back, 0, *facts.computing);
  facts.scaled = std::clamp<int64_t>(claimed.scaled, 0, facts.checked);
  facts.merged = std::clamp<int64_t>(claimed.merged, 0, facts.checked);
  for (const auto& [name, uses] : claimed.missing) {
    facts.missing[one_line(name)] = std::clamp<int64_t>(uses, 0, facts.uses);
  }
  facts.position = claimed.position;
  facts.backward = claimed.backward;
  facts.module = one_line(claimed.module);
  facts.source = one_line(claimed.source);
  facts.step = claimed.step;
  facts.call = one_line(claimed.call, kLongestText);
  facts.inputs = one_line(claimed.inputs, kLongestMessage);
}

Counts bounded_counts(const Counts& claimed) {
  Counts counts;
  for (auto entry = claimed.begin(); entry != claimed.end() && counts.size() < kMostKinds; ++entry) {
    counts[one_line(entry->first)] = std::clamp<int64_t>(entry->second, 0, INT32_MAX);
  }
  return counts;
}

/// Part of a script would be worse than none.
std::string whole_script(const std::string& script) {
  return script.size() <= kLongestScript ? printable(script) : "";
}

/// The operator's name, the group and the script's path are the supervisor's to give.
void take_facts(const Result& claimed, Result& result) {
  const OperatorFacts& facts = claimed.op;
  result.op.calls = std::max<int64_t>(facts.calls, 0);
  result.op.checked = bounded_counts(facts.checked);
  result.op.refused = bounded_counts(facts.refused);
  result.op.poisoned_in = facts.poisoned_in;
  result.op.route = facts.route;
  result.op.bare_seconds = facts.bare_seconds;
  result.op.tolerance_used = std::clamp(facts.tolerance_used, 0.0, 1.0);
  result.op.pairs = std::clamp<int64_t>(facts.pairs, 0, INT32_MAX);
  result.op.pairs_covered = std::clamp<int64_t>(facts.pairs_covered, 0, result.op.pairs);
  result.op.reached = operator_names(facts.reached);
  if (!facts.workload.empty() && !result.op.workload.empty()) {
    take_workload(facts.workload.front(), result.op.workload.front());
  }
  if (claimed.outcome == Outcome::fail) {
    result.op.variant = one_line(facts.variant);
    result.op.trigger = one_line(facts.trigger);
    result.op.check = facts.check;
  }
}

void take_findings(const Result& claimed, Result& result) {
  for (size_t index = 0; index < std::min(claimed.findings.size(), kMostKinds); ++index) {
    const CaseFinding& finding = claimed.findings[index];
    result.findings.push_back({.key = one_line(finding.key),
                               .message = one_line(finding.message, kLongestMessage),
                               .calls = finding.calls,
                               .script = whole_script(finding.script),
                               .lost_in = finding.lost_in});
  }
}

/// Why a worker cannot report this; empty when it can.
std::string objection(const Result& claimed, const Case& definition) {
  switch (claimed.outcome) {
    case Outcome::pass:
      // To detect a capability takes no further check.
      return claimed.checks > 0 || !definition.provides.empty() ? ""
                                                                : "the probe finished without making a check";
    case Outcome::fail:
    case Outcome::unsupported:
    case Outcome::skipped:
    case Outcome::error:
      return "";
    default:
      return claimed.outcome == Outcome::blocked && claimed.cause == kOracleCase
                 ? ""
                 : "the worker reported '" + name_of(claimed.outcome) + "', which is not its to judge";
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

void sanitize(protocol::Hello& answer) {
  answer.pid = plausible_pid(answer.pid);
  for (std::string* text :
       {&answer.host.torch_version, &answer.host.python_version, &answer.host.executable}) {
    *text = one_line(*text, kLongestMessage);
  }
}

void sanitize(protocol::Failed& answer) {
  for (std::string* text : {&answer.cause, &answer.next_step, &answer.stack, &answer.library}) {
    *text = bounded(*text);
  }
}

void sanitize(protocol::Forked& answer) { answer.pid = plausible_pid(answer.pid); }
void sanitize(protocol::RecordProgress& answer) { answer.entry = one_line(answer.entry); }
void sanitize(protocol::Loaded& answer) { answer.backend.name = one_line(answer.backend.name); }
void sanitize(protocol::Kernels& answer) {
  for (std::vector<std::string>* names :
       {&answer.counted, &answer.further, &answer.composite, &answer.other_devices, &answer.vendor}) {
    *names = operator_names(std::move(*names));
  }
}

std::optional<Result> result_in(const protocol::CaseResult& answer, const PlannedCase& planned) {
  const Result& claimed = answer.result;
  if (claimed.id != planned.definition->id || claimed.checks < 0) {
    return std::nullopt;
  }
  Result result = blank_result(planned);
  if (std::string reason = objection(claimed, *planned.definition); !reason.empty()) {
    result.outcome = Outcome::error;
    result.message = std::move(reason);
    return result;
  }
  result.outcome = claimed.outcome;
  if (result.outcome == Outcome::skipped) {
    result.skip = claimed.skip == SkipKind::none || claimed.skip == SkipKind::configured ||
                          claimed.skip == SkipKind::budget
                      ? SkipKind::not_applicable
                      : claimed.skip;
  }
  result.cause = claimed.outcome == Outcome::blocked ? kOracleCase : "";
  result.waived = claimed.waived && claimed.outcome == Outcome::pass;
  result.cuda_fails_too =
      claimed.cuda_fails_too && claimed.outcome == Outcome::fail && !result.op.name.empty();
  result.own_refusal = claimed.own_refusal;
  result.measured = one_line(claimed.measured);
  result.checks = claimed.checks;
  result.message = one_line(claimed.message, kLongestMessage);
  for (const auto field : {&Evidence::step, &Evidence::expected, &Evidence::found, &Evidence::first,
                           &Evidence::hint, &Evidence::picture, &Evidence::signal, &Evidence::stack}) {
    result.evidence.*field = bounded(claimed.evidence.*field);
  }
  if (claimed.outcome == Outcome::fail) {
    result.op.through = operator_names(claimed.op.through);
    result.op.script = whole_script(claimed.op.script);
    take_findings(claimed, result);
    for (size_t index = 0; index < std::min(claimed.copies.size(), kMostKinds); ++index) {
      result.copies.push_back(one_line(claimed.copies[index], 80));
    }
  }
  if (!result.op.name.empty()) {
    take_facts(claimed, result);
  }
  return result;
}

}  // namespace conform
