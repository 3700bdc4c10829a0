#include "harness/results/findings.h"

#include <algorithm>

#include "harness/base/lists.h"
#include "harness/base/text.h"

namespace conform {
namespace {

/// The words alone: numbers count rounds, ranks and devices, which vary.
std::string words_of(std::string_view step) {
  constexpr size_t longest = 60;
  std::string letters = lower_case(step);
  std::ranges::replace_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  std::vector<std::string> words = split(letters, ' ');
  std::erase(words, "");
  return join(words, "_").substr(0, longest);
}

}  // namespace

std::string name_of_kind(const CallKind& kind) {
  return kind.empty() ? kSampleKind : join({kind.begin(), kind.end()}, "+");
}

CallKind kind_named(std::string_view name) {
  const std::vector<std::string> factors = split(name, '+');
  return name == kSampleKind ? CallKind() : CallKind(factors.begin(), factors.end());
}

FindingKey FindingKey::parse(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    return {std::string(text)};
  }
  const std::vector<std::string> factors = split(text.substr(colon + 1), '+');
  return {std::string(text.substr(0, colon)), {factors.begin(), factors.end()}};
}

std::string FindingKey::text() const { return trigger.empty() ? what : what + ":" + name_of_kind(trigger); }

int64_t total(const Counts& counts) {
  int64_t sum = 0;
  for (const auto& [name, count] : counts) {
    // A report may come from anywhere, and its sums must not overflow.
    sum += std::clamp<int64_t>(count, 0, INT32_MAX);
  }
  return sum;
}

int64_t wrong_calls(const Result& result) {
  int64_t sum = 0;
  for (const CaseFinding& finding : result.findings) {
    sum += std::clamp<int64_t>(finding.calls, 0, INT32_MAX);
  }
  return sum;
}

std::string describe_kinds(const Counts& counts) {
  constexpr size_t most_named = 6;
  return join_first(keys_of(counts), most_named);
}

void add_sole_finding(Result& result) {
  if (!is_fault(result.outcome) || !result.findings.empty()) {
    return;
  }
  FindingKey key{name_of(result.outcome)};
  // Where a worker is lost depends on what was written over, and so changes from run to run.
  if (result.outcome == Outcome::fail) {
    key.what = result.evidence.expected == "no exception" ? name_of(Check::exception) : "check";
    if (const std::string step = words_of(result.evidence.step); !step.empty()) {
      key.trigger = {step};
    }
  }
  result.findings.push_back({.key = key.text(), .message = result.message});
}

}  // namespace conform
