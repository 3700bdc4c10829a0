// The part of OperatorCase that tells a fault which CUDA has under some condition from a wider one.

#include <nlohmann/json.hpp>

#include "harness/base/text.h"
#include "harness/operators/generate/kinds.h"
#include "harness/operators/operator_case.h"

namespace conform {
namespace {

bool is_on(const c10::IValue& argument) {
  if (argument.isIntList()) {
    return std::ranges::any_of(argument.toIntVector(), std::identity());
  }
  return argument.isScalar() ? argument.toScalar().toBool() : !argument.isNone();
}

bool has_condition(const Policy::CudaFault& fault) { return !fault.with.empty() || !fault.without.empty(); }

bool meets_condition(const Call& call, const Policy::CudaFault& fault) {
  return (fault.with.empty() || is_on(call.named(fault.with))) && !is_on(call.named(fault.without));
}

/// Gives a list or a flag the value with which the condition is not met.
std::optional<Transform> undoing(const Call& call, const Policy::CudaFault& fault) {
  const std::string& name = fault.with.empty() ? fault.without : fault.with;
  const c10::IValue value = call.named(name);
  if (value.isIntList() && !fault.with.empty()) {
    return option_transform(name, std::vector<int64_t>(value.toIntList().size()));
  }
  return value.isBool() ? std::optional(option_transform(name, fault.with.empty())) : std::nullopt;
}

}  // namespace

std::set<const Policy::CudaFault*> OperatorCase::wrong_without_condition(const Failure& failure,
                                                                         const FindingKey& key) {
  std::set<const Policy::CudaFault*> unlike;
  for (const Policy::CudaFault& fault : policy.cuda_fails) {
    if (!has_condition(fault) || !glob_matches(fault.key, key.text())) {
      continue;
    }
    const Call call = transformed(failure.sample.call, failure.transforms, transform_context).value().call;
    if (const std::optional<Transform> undo = undoing(call, fault)) {
      Transforms control = failure.transforms;
      control.insert(
          std::ranges::find_if(control, [](const Transform& each) { return each.factor > Factor::option; }),
          *undo);
      const CallOutcome outcome = check(failure.sample, control);
      if (outcome.poisons ||
          (outcome.kind == CallOutcome::Kind::wrong && outcome.finding.claim == failure.finding.claim)) {
        unlike.insert(&fault);
      }
    }
  }
  return unlike;
}

void OperatorCase::note_arguments(CallLog::Entry& entry, const Sample& sample, const Transforms& transforms) {
  // A call may be counted with one finding and be wrong for the reason of another.
  const std::string key = FindingKey{entry.key.what, kind_of(transforms)}.text();
  if (std::ranges::none_of(policy.cuda_fails, has_condition) ||
      std::ranges::any_of(policy.cuda_fails, [&](const Policy::CudaFault& fault) {
        return !has_condition(fault) && glob_matches(fault.key, key);
      })) {
    return;
  }
  const Call call = transformed(sample.call, transforms, transform_context).value().call;
  for (const Policy::CudaFault& fault : policy.cuda_fails) {
    if (!meets_condition(call, fault)) {
      entry.unlike.insert(&fault);
    }
  }
}

}  // namespace conform
