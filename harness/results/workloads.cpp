#include "harness/results/workloads.h"

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/lists.h"
#include "harness/base/text.h"

namespace conform {

const char* WorkloadSummary::verdict() const {
  if (first_wrong != nullptr) {
    return "wrong";
  }
  return !missing.empty() ? "cannot run" : checked == uses ? "runs" : "unknown";
}

std::vector<WorkloadSummary> summarize_workloads(const Run& run) {
  // A report may come from anywhere, and its sums must not overflow.
  const auto add = [](int64_t& sum, int64_t uses) {
    sum = std::min(sum + std::clamp<int64_t>(uses, 0, INT64_MAX / 4), INT64_MAX / 2);
  };
  std::map<std::string, WorkloadSummary> by_name;
  std::map<std::string, std::map<std::string, int64_t>> missing;
  for (const Result& result : run.results) {
    for (const WorkloadFacts& facts : result.op.workload) {
      WorkloadSummary& summary = by_name[facts.name];
      ++summary.cases;
      add(summary.uses, facts.uses);
      add(summary.checked, facts.checked);
      add(summary.computing, facts.computing.value_or(facts.checked));
      add(summary.fell_back, facts.fell_back);
      add(summary.scaled, facts.scaled);
      add(summary.merged, facts.merged);
      if (summary.first_unchecked == nullptr && facts.checked < facts.uses) {
        summary.first_unchecked = &result;
      }
      for (const auto& [name, uses] : facts.missing) {
        add(missing[facts.name][name], uses);
      }
      if (is_fault(result.outcome) && (summary.first_wrong == nullptr ||
                                       facts.position < summary.first_wrong->op.workload.front().position)) {
        summary.first_wrong = &result;
      }
    }
  }
  std::vector<WorkloadSummary> summaries;
  for (auto& [name, summary] : by_name) {
    summary.name = name;
    summary.missing.assign(missing[name].begin(), missing[name].end());
    std::ranges::stable_sort(summary.missing, std::greater(), &std::pair<std::string, int64_t>::second);
    summaries.push_back(std::move(summary));
  }
  return summaries;
}

CallSite site_of(const Result& result) {
  const WorkloadFacts& facts = result.op.workload.front();
  return {result.op.name, facts.module, facts.source, facts.step, facts.backward};
}

bool is_required_workload(const GatePolicy& policy, const std::string& name) {
  return matches_any(policy.workloads, name);
}

void check_required_workloads(const Run& run) {
  const std::vector<std::string> known = keys_of(run.workload_cases);
  for (const std::string& glob : run.policy.workloads) {
    if (std::ranges::none_of(known, [&](const std::string& name) { return glob_matches(glob, name); })) {
      throw InputError("--require-workload " + in_quotes(glob) + " matches no workload" +
                       suggestion(glob, known) +
                       "\nThere are: " + (known.empty() ? "none" : one_line(join(known, ", "), 1000)) + ".");
    }
  }
}

}  // namespace conform
