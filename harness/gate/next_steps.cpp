#include "harness/gate/next_steps.h"

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/entry.h"
#include "harness/gate/profiles.h"
#include "harness/results/causes.h"
#include "harness/results/error_words.h"
#include "harness/results/workloads.h"

namespace conform {
namespace {

class Planner {
 public:
  Planner(const Run& run, std::string goal)
      : run_(run), goal_(std::move(goal)), profile_(parse_name<Profile>(goal_)) {}

  std::vector<NextStep> plan() && {
    add_causes();
    add_capabilities();
    add_kernels();
    add_others();
    return std::move(steps_);
  }

 private:
  const Requirement& requirement_of(const Result& result) const {
    static const Requirement unknown;
    const Requirement* listed = run_.requirement_of(result);
    return listed == nullptr ? unknown : *listed;
  }

  /// Whether the goal needs it not to fail.
  bool must_hold(const Result& result) const {
    if (!profile_) {
      return !result.op.workload.empty() && result.op.workload.front().name == goal_;
    }
    return run_.level_of(result) == Level::must && requirement_of(result).profile <= profile_ &&
           !is_about_pytorch(result);
  }

  /// Whether the goal needs it to run too.
  bool must_run(const Result& result) const {
    if (profile_ && !result.op.name.empty()) {
      return result.op.required_for && result.op.required_for <= profile_;
    }
    return must_hold(result) && (!profile_ || !passed_.contains(result.requirement));
  }

  NextStep step_about(const Result& result, std::string title) const {
    const Requirement& requirement = requirement_of(result);
    return {std::move(title), requirement.symbol, requirement.advice, requirement.reference, &result};
  }

  static void count(const Result& result, NextStep& step) {
    ++step.cases;
    if (!result.op.workload.empty()) {
      step.workloads.insert(result.op.workload.front().name);
    }
  }

  void add_causes() {
    for (const Cause& cause : find_causes(run_)) {
      if (std::ranges::any_of(cause.cases, [&](const Result* result) { return must_hold(*result); })) {
        NextStep& step = steps_.emplace_back(step_about(*cause.example, "Fix: " + cause.title));
        step.symbol = cause.symbol;
        step.advice = cause.advice;
        step.is_missing_kernel = missing_kernel_in(*cause.example).has_value();
        std::ranges::for_each(cause.cases, [&](const Result* result) { count(*result, step); });
      }
    }
  }

  void add_capabilities() {
    for (const auto& [capability, id] : run_.capabilities) {
      const auto check = std::ranges::find(run_.results, id, &Result::id);
      if (check == run_.results.end() || check->outcome != Outcome::unsupported) {
        continue;
      }
      NextStep step = step_about(*check, "Add the capability " + capability);
      bool is_needed = must_hold(*check);
      for (const Result& result : run_.results) {
        if (result.cause == id || &result == &*check) {
          count(result, step);
          is_needed = is_needed || (!result.op.name.empty() && must_run(result));
        }
      }
      if (is_needed && check->cause.empty()) {
        steps_.push_back(std::move(step));
      }
    }
  }

  static std::vector<std::string> kernels_lacked_by(const Result& result) {
    std::vector<std::string> names;
    for (const WorkloadFacts& facts : result.op.workload) {
      for (const auto& [name, uses] : facts.missing) {
        names.insert(names.end(), is_operator_name(name) ? 1 : 0, name);
      }
    }
    // A case that took some calls says in its message why it refused the others.
    const Result refusal{.outcome = Outcome::unsupported, .message = result.message};
    if (const std::optional<std::string> name =
            is_fault(result.outcome) ? std::nullopt : missing_kernel_in(refusal);
        name && names.empty()) {
      names.push_back(*name);
    }
    return names;
  }

  bool is_shortfall(const Result& result) const {
    return result.outcome == Outcome::unsupported ? must_run(result)
                                                  : profile_ && refuses_what_profile_needs(result, *profile_);
  }

  void add_kernels() {
    for (const Result& result : run_.results) {
      if (result.outcome == Outcome::pass) {
        passed_.insert(result.requirement);
      }
    }
    std::map<std::string, NextStep> kernels;
    std::set<std::string> needed;
    for (const Result& result : run_.results) {
      for (const std::string& name : kernels_lacked_by(result)) {
        count(result,
              kernels
                  .try_emplace(name,
                               NextStep{.title = "Write " + name, .symbol = name, .is_missing_kernel = true})
                  .first->second);
        if (is_shortfall(result)) {
          needed.insert(name);
        }
      }
    }
    const auto first = std::ssize(steps_);
    std::ranges::transform(needed, std::back_inserter(steps_),
                           [&](const std::string& name) { return kernels.at(name); });
    std::stable_sort(steps_.begin() + first, steps_.end(), [](const NextStep& left, const NextStep& right) {
      return std::pair(left.workloads.size(), left.cases) > std::pair(right.workloads.size(), right.cases);
    });
  }

  /// What no kernel explains, with one step for each reason.
  void add_others() {
    std::map<std::string, size_t> places;
    for (const Result& result : run_.results) {
      const bool is_refused =
          is_shortfall(result) && kernels_lacked_by(result).empty() && result.cause.empty() &&
          std::ranges::none_of(steps_, [&](const NextStep& step) { return step.example == &result; });
      const bool is_unproved =
          must_hold(result) && (result.waived || result.outcome == Outcome::error ||
                                (result.outcome == Outcome::skipped && !is_excused(result)));
      if (!is_refused && !is_unproved) {
        continue;
      }
      const std::string title =
          (is_refused ? "Take what is refused: " : "Let it be checked: ") + one_line(result.message, 160);
      const auto [place, is_new] = places.try_emplace(title, steps_.size());
      count(result, is_new ? steps_.emplace_back(
                                 NextStep{.title = title, .symbol = result.op.name, .example = &result})
                           : steps_[place->second]);
    }
  }

  const Run& run_;
  std::string goal_;
  std::optional<Profile> profile_;
  std::set<std::string> passed_;  ///< The requirements with a case that passed.
  std::vector<NextStep> steps_;
};

}  // namespace

std::string default_goal(const Run& run) {
  if (const std::vector<WorkloadSummary> programs = summarize_workloads(run);
      run.shadow && !programs.empty()) {
    return programs.front().name;
  }
  // A partial run meets none, so the steps decide.
  const std::vector<std::string>& profiles = names<Profile>();
  const auto unmet = std::ranges::find_if(
      profiles, [&](const std::string& name) { return !Planner(run, name).plan().empty(); });
  return unmet == profiles.end() ? profiles.back() : *unmet;
}

std::vector<NextStep> next_steps(const Run& run, const std::string& goal) {
  std::vector<std::string> known = names<Profile>();
  std::ranges::transform(summarize_workloads(run), std::back_inserter(known), &WorkloadSummary::name);
  if (std::ranges::count(known, goal) == 0) {
    throw InputError("--goal: " + in_quotes(goal) + " is no profile, and no workload of this run" +
                     suggestion(goal, known) + "\nThere are: " + one_line(join(known, ", "), 1000) + ".");
  }
  return Planner(run, goal).plan();
}

}  // namespace conform
