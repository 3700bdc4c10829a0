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

void FailureGroups::note_operator(const Result& failure) {
  // A missing check explains no wrong result.
  if (has_invalid_inputs(failure.id)) {
    return;
  }
  const std::string family = family_of(failure.op.name);
  Failed& failed = failed_.try_emplace(family, Failed{.symptom = symptom_of(failure)}).first->second;
  for (const std::string& name : failure.op.through) {
    failed.through.insert(family_of(name));
  }
  failed.through.erase(family);
}

void FailureGroups::note_symptom(const Result& failure) {
  const std::string family = family_of(failure.op.name);
  if (const std::string symptom = symptom_of(failure); !symptom.empty() && cause_of(failure) == family) {
    operators_by_symptom_[symptom].insert(family);
  }
}

std::string FailureGroups::cause_of(const Result& failure) const {
  const std::string own = family_of(failure.op.name);
  std::string cause = own;
  for (const std::string& name : failure.op.through) {
    const auto other = failed_.find(family_of(name));
    if (other == failed_.end() || other->first == own || has_invalid_inputs(failure.id)) {
      continue;
    }
    cause = other->first;
    // The innermost is the one that went through no other.
    if (std::ranges::none_of(other->second.through,
                             [&](const auto& inner) { return failed_.contains(inner); })) {
      break;
    }
  }
  return cause;
}

std::string FailureGroups::group_of(const Result& failure) const {
  const std::string cause = cause_of(failure);
  std::string symptom = cause == family_of(failure.op.name) ? symptom_of(failure) : failed_.at(cause).symptom;
  const auto alike = operators_by_symptom_.find(symptom);
  if (alike != operators_by_symptom_.end() && alike->second.size() >= kMany) {
    return symptom;
  }
  return has_invalid_inputs(failure.id) ? cause + " with invalid input" : cause;
}

}  // namespace conform
