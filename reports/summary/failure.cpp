#include "reports/summary/failure.h"

#include <algorithm>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/gate/verdict.h"
#include "harness/results/advice.h"
#include "harness/results/findings.h"

namespace conform {
namespace {

constexpr size_t kMostProse = 2000;
constexpr size_t kMostStack = 6000;
constexpr size_t kMostOutput = 3000;

void add(std::vector<Field>& fields, const char* label, std::string_view text, Field::Kind kind) {
  std::string shown = printable(text);
  shown.erase(shown.find_last_not_of(" \t\n") + 1);
  shown.erase(0, shown.find_first_not_of('\n'));
  if (!shown.empty()) {
    fields.push_back({label, std::move(shown), kind});
  }
}

void add_prose(std::vector<Field>& fields, const char* label, std::string_view text) {
  add(fields, label, head(text, kMostProse), Field::Kind::prose);
}

void add_evidence(std::vector<Field>& fields, const Evidence& evidence, const std::string& message) {
  add_prose(fields, "step", evidence.step);
  add_prose(fields, "expected", evidence.expected);
  add_prose(fields, "found", evidence.found.empty() ? message : evidence.found);
  // The message is usually the start of what was found.
  const std::string gist = one_line(message);
  const size_t kept = gist.size() - (gist.ends_with("...") ? 3 : 0);
  if (!evidence.found.empty() && !one_line(evidence.found, kMostProse).starts_with(gist.substr(0, kept))) {
    add_prose(fields, "note", message);
  }
  add_prose(fields, "first", evidence.first);
  add(fields, "where", head(evidence.picture, kMostProse), Field::Kind::log);
  add_prose(fields, "hint", evidence.hint);
  add_prose(fields, "signal", evidence.signal);
  add(fields, "stack", head(evidence.stack, kMostStack), Field::Kind::log);
  add(fields, "output", tail(evidence.output, kMostOutput), Field::Kind::log);
}

void add_baseline(std::vector<Field>& fields, const Run& run, const Result& result) {
  if (!run.baseline) {
    return;
  }
  if (const BaselineChange* change = run.change_of(result)) {
    add_prose(fields, "baseline", change->message);
  }
  if (const auto note = run.baseline->notes.find(result.id); note != run.baseline->notes.end()) {
    add_prose(fields, "reason", note->second.reason);
    add_prose(fields, "link", note->second.link);
  }
}

void add_further_findings(std::vector<Field>& fields, const Result& result) {
  constexpr size_t most_shown = 6;
  for (size_t index = 1; index < std::min(result.findings.size(), most_shown); ++index) {
    const CaseFinding& finding = result.findings[index];
    const std::string words = one_line(finding.message, 200);
    const auto reads_alike = [&](const CaseFinding& other) { return one_line(other.message, 200) == words; };
    const bool needs_key = std::ranges::count_if(result.findings, reads_alike) > 1;
    add_prose(fields, "also",
              words + (needs_key ? " [" + one_line(finding.key) + "]" : "") +
                  (finding.repro.empty() ? "" : " (" + finding.repro + ")"));
  }
  if (result.findings.size() > most_shown) {
    add_prose(fields, "also",
              counted(result.findings.size() - most_shown, "more finding") + ", in report.json");
  }
  if (!result.op.refused.empty() && is_fault(result.outcome)) {
    add_prose(fields, "refused",
              counted(total(result.op.refused), "call") + ": " + describe_kinds(result.op.refused));
  }
}

std::string reference_path(const Requirement& requirement) {
  return requirement.reference.empty() ? "" : "reference_backend/" + requirement.reference;
}

}  // namespace

std::vector<Field> failure_fields(const Run& run, const Result& result) {
  std::vector<Field> fields;
  const Requirement* requirement = run.requirement_of(result);
  if (requirement != nullptr) {
    add_prose(fields, "rule",
              requirement->slug + " (" + name_of(requirement->level) + "): " + requirement->statement);
  }
  add_baseline(fields, run, result);
  for (const WorkloadFacts& workload : result.op.workload) {
    add_prose(fields, "module", workload.module);
    add_prose(fields, "source",
              workload.source + (workload.step == 0 ? "" : ", step " + std::to_string(workload.step)) +
                  (workload.step > 0 && workload.backward ? ", backward" : ""));
    add_prose(fields, "call", workload.call);
    add_prose(fields, "inputs", workload.inputs);
  }
  // The message of such a failure only joins these two fields.
  const bool is_repeated =
      result.outcome == Outcome::fail && !result.op.variant.empty() && !result.evidence.found.empty();
  add_evidence(fields, result.evidence, is_repeated ? "" : result.message);
  if (result.area == kShadowArea && result.outcome == Outcome::fail) {
    std::ranges::for_each(
        fields, [](Field& field) { field.label = field.label == "step" ? "shrunk to" : field.label; });
  }
  add_prose(fields, "only when", result.op.variant);
  add_further_findings(fields, result);
  if (!result.op.name.starts_with(result.op.group)) {
    add_prose(fields, "group", result.op.group);
  }
  if (result.flaky) {
    const std::string before =
        result.ran_after.empty() ? "" : "; it failed after " + join(result.ran_after, ", ");
    add_prose(fields, "flaky", "passed when run again alone" + before);
  }
  // Advice on mending the backend would mislead when the harness is at fault.
  if (requirement != nullptr && is_fault(result.outcome)) {
    add_prose(fields, "symbol", symbol_for(run, result));
    add_prose(fields, "advice", advice_for(run, result));
    add_prose(fields, "see", reference_path(*requirement));
  }
  add_prose(fields, "repro", result.op.repro);
  add(fields, "rerun", result.rerun, Field::Kind::command);
  return fields;
}

std::vector<Field> failure_fields(const LoadFailure& failure) {
  std::vector<Field> fields;
  add_prose(fields, "cause", failure.cause);
  add_evidence(fields, failure.evidence, "");
  add_prose(fields, "next step", failure.next_step);
  return fields;
}

std::vector<Field> requirement_fields(const Requirement& requirement) {
  std::vector<Field> fields;
  add_prose(fields, "rule", requirement.statement);
  add_prose(fields, "level", name_of(requirement.level));
  add_prose(fields, "profile", name_of(requirement.profile));
  add_prose(fields, "area", requirement.area);
  add_prose(fields, "why", requirement.why);
  add_prose(fields, "symbol", requirement.symbol);
  add_prose(fields, "advice", requirement.advice);
  add_prose(fields, "see", reference_path(requirement));
  return fields;
}

std::string failure_label(const Run& run, const Result& result) {
  const BaselineChange* change = run.change_of(result);
  std::string label = result.outcome == Outcome::pass && change != nullptr ? name_of(change->change)
                                                                           : name_of(result.outcome);
  for (char& letter : label) {
    letter = letter == '_' ? ' ' : static_cast<char>(letter - 'a' + 'A');
  }
  return label;
}

std::string why_tolerated(const Run& run, const Result& result) {
  if (!is_fault(result.outcome) || fails_gate(run, result)) {
    return "";
  }
  if (is_about_pytorch(result)) {
    return "warning: about PyTorch, not the backend";
  }
  return result.expected ? "expected" : result.cuda_fails_too ? "warning: CUDA does this too" : "warning";
}

std::string failure_title(const Run& run, const Result& result) {
  std::string title = one_line(result.id, kMostProse);
  if (const std::string tolerated = why_tolerated(run, result); !tolerated.empty()) {
    title += " (" + tolerated + ")";
  }
  if (run.verdict.gating_warnings.contains(result.id)) {
    title += " (blocks a must)";
  }
  return result.flaky ? title + " (flaky)" : title;
}

std::string plain_fields(const std::vector<Field>& fields) {
  constexpr size_t label_width = 10;
  std::string out;
  for (const Field& field : fields) {
    std::string margin = "  " + field.label;
    margin.resize(std::max(margin.size() + 1, label_width + 2), ' ');
    if (field.kind == Field::Kind::command) {
      out += margin + field.text + "\n";
      continue;
    }
    // The bar keeps a backend's lines from passing for ours, or for a CI system's commands.
    bool barred = field.kind == Field::Kind::log;
    for (const std::string& line : split(field.text, '\n')) {
      out += margin;
      out += !barred ? "" : line.empty() ? "|" : "| ";
      out += line + "\n";
      margin.assign(margin.size(), ' ');
      barred = true;
    }
  }
  return out;
}

}  // namespace conform
