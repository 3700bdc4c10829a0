#include "harness/results/failure_groups.h"

#include <algorithm>
#include <array>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/results/error_words.h"
#include "harness/results/findings.h"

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

constexpr const char* kEmptyOut = "out= is empty";

/// Triggers that one mistake gives, whichever argument and form of the call they are in. The first that fits
/// applies.
constexpr std::array<std::pair<const char*, const char*>, 6> kConditions{{
    {"out=empty", kEmptyOut},
    {"offset out=offset", "a tensor is at an offset"},
    {"*transposed *permuted *gapped *padded_rows *channels_last *broadcast", "a tensor is not contiguous"},
    {"values=nan values=*inf values=non_finite*", "the inputs hold NaN or infinities"},
    {"empty", "a dimension is empty"},
    {"no_dimensions", "the inputs have no dimensions"},
}};

std::string condition_of(const Result& failure) {
  if (failure.outcome != Outcome::fail || failure.findings.empty() || has_invalid_inputs(failure.id)) {
    return "";
  }
  CallKind trigger = FindingKey::parse(failure.findings.front().key).trigger;
  // PyTorch builds many results by giving an empty tensor to the out= form.
  if (failure.op.check == Check::result && failure.evidence.found.ends_with(" [0]")) {
    trigger.insert("out=empty");
  }
  for (const auto& [globs, words] : kConditions) {
    for (const std::string& glob : split(globs, ' ')) {
      if (std::ranges::any_of(trigger,
                              [&](const std::string& factor) { return glob_matches(glob, factor); })) {
        // A composite is only as right as the kernels that it calls.
        return (failure.op.route == Route::fallback ? "fallback operators, when "
                                                    : "native operators, when ") +
               std::string(words);
      }
    }
  }
  return "";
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

bool is_about_empty_out(const std::string& group) { return group.ends_with(kEmptyOut); }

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
  Way way{family_of(failure.op.name), sort_of_failure(failure), failure.op.check, symptom_of(failure),
          condition_of(failure)};
  const bool is_kernels_own = failure.outcome == Outcome::fail && !has_raised(failure) &&
                              failure.op.route != Route::fallback && way.condition.empty();
  way.dtype = is_kernels_own ? dtype_in(failure.id) : "";
  return way;
}

std::vector<std::string> FailureGroups::symptoms_of(const Way& way) const {
  std::vector<std::string> symptoms{way.symptom, way.condition};
  if (!way.dtype.empty() && std::ranges::count(failed_.at(way.family).ways, "float32", &Way::dtype) == 0) {
    symptoms.push_back("native operators, in " + way.dtype);
  }
  std::erase(symptoms, "");
  return symptoms;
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
  Way cause = cause_of(failure);
  if (cause.family != family_of(failure.op.name)) {
    return;
  }
  // Errors in different words have different causes, but each kernel trips over an empty out= in its own way.
  cause.condition = has_raised(failure) && !is_about_empty_out(cause.condition) ? "" : cause.condition;
  for (const std::string& symptom : symptoms_of(cause)) {
    operators_by_symptom_[symptom].insert(cause.family);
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
    return std::tuple(!own.condition.empty() && way->condition == own.condition, way->check == own.check,
                      is_innermost, way->symptom == own.symptom);
  };
  std::vector<const Way*> inner;
  for (const std::string& name : failure.op.through) {
    const std::string family = family_of(name);
    if (family == own.family || !fails_alike(family) || has_invalid_inputs(failure.id)) {
      continue;
    }
    for (const Way& way : failed_.at(family).ways) {
      const bool is_of_other_dtype = way.dtype.ends_with("float16") && failure.id.ends_with("=float32");
      if (way.sort == own.sort && !is_of_other_dtype) {
        inner.push_back(&way);
      }
    }
  }
  return inner.empty() ? own : **std::ranges::max_element(inner, {}, likelihood);
}

std::optional<std::string> FailureGroups::common_symptom(const Way& way) const {
  std::optional<std::string> common;
  size_t most = kMany - 1;
  for (const std::string& symptom : symptoms_of(way)) {
    const auto alike = operators_by_symptom_.find(symptom);
    if (alike != operators_by_symptom_.end() && alike->second.size() > most) {
      common = symptom;
      most = alike->second.size();
    }
  }
  return common;
}

std::string FailureGroups::group_of(const Result& failure) const {
  const Way cause = cause_of(failure);
  if (const std::optional<std::string> symptom = common_symptom(cause)) {
    return *symptom;
  }
  // A trigger that many share says more than a kernel on the way that is wrong for another reason.
  if (const std::optional<std::string> symptom =
          failure.op.variant.empty() ? std::nullopt : common_symptom(way_of(failure))) {
    return *symptom;
  }
  return has_invalid_inputs(failure.id) ? cause.family + " with invalid input" : cause.family;
}

}  // namespace conform
