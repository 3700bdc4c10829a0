#include "harness/shadow/known_operators.h"

#include "harness/base/text.h"
#include "harness/numerics/dtypes.h"

namespace conform {

KnownOperators::KnownOperators(const protocol::ShadowSettings& settings) : settings_(settings) {
  const JsonFile policies("the policies", dump_json(nlohmann::json(settings.policies)));
  for (const JsonValue& source : policies.root().items()) {
    policies_.emplace_back(source);
  }
  if (!settings.choice.operators.empty()) {
    const nlohmann::json scope = {{"operators", settings.choice.operators}};
    chosen_.emplace(JsonFile("--operators", dump_json(scope)).root());
  }
}

const KnownOperator& KnownOperators::find(const c10::OperatorHandle& op) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = known_.try_emplace(op.operator_name());
  if (is_new) {
    const OperatorRules& usual = rules(op, at::kFloat);
    const std::string& name = usual.parameters.name;
    entry->second = {.name = name,
                     .is_chosen = !chosen_ || chosen_->matches(name),
                     .is_view = usual.policy.is_view || name == "aten::_unsafe_view",
                     .changes_layout = op.hasTag(at::Tag::inplace_view),
                     .has_own_backward = usual.policy.chooses_kernels || !usual.policy.unspecified.empty(),
                     .usual = &usual};
  }
  return entry->second;
}

const OperatorRules& KnownOperators::rules(const c10::OperatorHandle& op, at::ScalarType dtype) {
  const std::lock_guard lock(mutex_);
  std::map<at::ScalarType, OperatorRules>& by_dtype = rules_[op.operator_name()];
  if (const auto known = by_dtype.find(dtype); known != by_dtype.end()) {
    return known->second;
  }
  const std::string name = name_of_operator(op.operator_name());
  nlohmann::json given = {{"operator", name}, {"dtype", dtype_name(dtype)}, {"workload", kShadowArea}};
  if (const auto twin = settings_.twins.find(name); twin != settings_.twins.end()) {
    given.update(twin->second);
  }
  OperatorParameters parameters = read_operator_parameters(given);
  std::string reason;
  for (const OperatorPolicy& policy : policies_) {
    if (policy.matches(name)) {
      policy.apply(parameters.dtype, parameters.policy);
      reason = policy.excludes(parameters.dtype) ? policy.reason() : reason;
    }
  }
  return by_dtype
      .emplace(dtype,
               OperatorRules{parameters, Policy(op, parameters.policy),
                             tolerance_for(settings_.worker.tolerances, name, parameters.dtype), reason})
      .first->second;
}

}  // namespace conform
