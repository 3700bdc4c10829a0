#include "harness/results/failure_groups.h"

#include <algorithm>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/results/error_words.h"

namespace conform {
namespace {

/// What many operators may have in common, as their group's name. Wrong values alone are nothing in common.
std::string symptom_of(const Result& failure) {
  constexpr size_t longest = 120;
  const OperatorFacts& op = failure.op;
  if (failure.outcome != Outcome::fail) {
    return failure.outcome == Outcome::timeout
               ? "operators that time out"
               : "operators that end the worker with " + one_line(failure.evidence.signal, longest);
  }
  if (has_invalid_inputs(failure.id)) {
    return "operators that accept invalid input";
  }
  if (op.check == Check::exception) {
    return "operators that raise " + one_line(general_error(failure), longest);
  }
  const std::string operators = op.route == Route::none ? "operators" : name_of(op.route) + " operators";
  if (!op.variant.empty()) {
    return operators + ", when " + (op.trigger.empty() ? op.variant : op.trigger);
  }
  if (op.route != Route::fallback) {
    return "";
  }
  // One fallback serves them all, but it can be wrong in several ways.
  return op.check == Check::none || op.check == Check::result
             ? operators
             : operators + " that fail the " + name_of(op.check) + " check";
}

}  // namespace

std::string family_of(const std::string& name) {
  std::string family = name.substr(0, name.find('.'));
  if (family.ends_with('_') && !family.ends_with("__")) {
    family.pop_back();
  }
  return family;
}

bool is_operator_failure(const Result& result) { return is_fault(result.outcome) && !result.op.name.empty(); }

bool has_invalid_inputs(const std::string& id) { return id.ends_with("/inputs=invalid"); }

std::string FailureGroups::add(const Result& failure) {
  note_operator(failure);
  note_symptom(failure);
  return group_of(failure);
}

void FailureGroups::assign(std::vector<Result>& results) {
  FailureGroups groups;
  const auto for_each_failure = [&](const auto& action) {
    for (Result& result : results) {
      if (is_operator_failure(result)) {
        action(result);
      }
    }
  };
  for_each_failure([&](const Result& failure) { groups.note_operator(failure); });
  for_each_failure([&](const Result& failure) { groups.note_symptom(failure); });
  for_each_failure([&](Result& failure) { failure.op.group = groups.group_of(failure); });
}

FailureGroups::Way FailureGroups::way_of(const Result& failure) {
  return {family_of(failure.op.name), sort_of_failure(failure), failure.op.check, symptom_of(failure)};
}

void FailureGroups::note_operator(const Result& failure) {
  // A missing check explains no wrong result.
  if (has_invalid_inputs(failure.id)) {
    return;
  }
  const std::string family = family_of(failure.op.name);
  Failed& failed = failed_[family];
  failed.ways.insert(way_of(failure));
  for (const std::string& name : failure.op.through) {
    failed.through.insert(family_of(name));
  }
  failed.through.erase(family);
}

void FailureGroups::note_symptom(const Result& failure) {
  if (const Way cause = cause_of(failure);
      !cause.symptom.empty() && cause.family == family_of(failure.op.name)) {
    operators_by_symptom_[cause.symptom].insert(cause.family);
  }
}

FailureGroups::Way FailureGroups::cause_of(const Result& failure) const {
  const Way own = way_of(failure);
  const auto fails_alike = [&](const std::string& family) {
    const auto other = failed_.find(family);
    return other != failed_.end() && std::ranges::count(other->second.ways, own.sort, &Way::sort) > 0;
  };
  const auto likelihood = [&](const Way* way) {
    // The innermost is the one that went through no other.
    const bool is_innermost = std::ranges::none_of(failed_.at(way->family).through, fails_alike);
    return std::tuple(way->check == own.check, is_innermost, way->symptom == own.symptom);
  };
  std::vector<const Way*> inner;
  for (const std::string& name : failure.op.through) {
    const std::string family = family_of(name);
    if (family == own.family || !fails_alike(family) || has_invalid_inputs(failure.id)) {
      continue;
    }
    for (const Way& way : failed_.at(family).ways) {
      if (way.sort == own.sort) {
        inner.push_back(&way);
      }
    }
  }
  return inner.empty() ? own : **std::ranges::max_element(inner, {}, likelihood);
}

bool FailureGroups::is_common(const std::string& symptom) const {
  const auto alike = operators_by_symptom_.find(symptom);
  return alike != operators_by_symptom_.end() && alike->second.size() >= kMany;
}

std::string FailureGroups::group_of(const Result& failure) const {
  const Way cause = cause_of(failure);
  if (is_common(cause.symptom)) {
    return cause.symptom;
  }
  // A trigger that many share says more than a kernel on the way that is wrong for another reason.
  if (std::string symptom = symptom_of(failure); !failure.op.variant.empty() && is_common(symptom)) {
    return symptom;
  }
  return has_invalid_inputs(failure.id) ? cause.family + " with invalid input" : cause.family;
}

}  // namespace conform
