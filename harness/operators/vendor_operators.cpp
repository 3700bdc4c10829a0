#include "harness/operators/vendor_operators.h"

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/device/overloads.h"
#include "harness/operators/program/call.h"

namespace conform {
namespace {

using nlohmann::json;

/// Square float32 matrices suit pointwise operators and products alike. An integer may be a size or an index
/// that the kernel trusts, and an operator that gives no tensor may be called for its effects, so neither is
/// guessed at.
std::optional<json> guess_call(const c10::FunctionSchema& schema) {
  using Kind = c10::TypeKind;
  json call = json::object();
  bool has_tensor = false;
  for (const c10::Argument& parameter : schema.arguments()) {
    const Kind kind = parameter.real_type()->kind();
    if (kind == Kind::TensorType) {
      call[parameter.name()] = {{"sizes", {16, 16}}, {"range", {0.25, 2}}};
      has_tensor = true;
    } else if (parameter.default_value() || kind == Kind::OptionalType) {
      continue;
    } else if (kind == Kind::FloatType || kind == Kind::NumberType || kind == Kind::BoolType) {
      call[parameter.name()] = kind == Kind::BoolType ? json(false) : json(0.5);
    } else {
      return std::nullopt;
    }
  }
  const bool gives_tensor =
      schema.is_mutable() || std::ranges::any_of(schema.returns(), [](const c10::Argument& result) {
        return result.type()->kind() == Kind::TensorType && result.alias_info() == nullptr;
      });
  return has_tensor && gives_tensor ? std::optional(call) : std::nullopt;
}

Result check_guessed(const std::string& name, const json& call, const Target& target, uint64_t seed) {
  // The guess may be invalid, so any error excuses it.
  const json policy = {{"excuses", {""}}, {"values", "structured"}, {"without", {"forms", "gradients"}}};
  try {
    return run_operator_case({.parameters = {.name = name,
                                             .dtype = "float32",
                                             .depth = Depth::quick,
                                             .calls = {{call, name}},
                                             .policy = policy},
                              .target = target,
                              .seed = seed});
  } catch (const HarnessError&) {
    // The operator has a CPU kernel, which does not take the guess.
    return {.outcome = Outcome::skipped};
  }
}

}  // namespace

Result check_vendor_operators(const std::set<std::string>& with_cases, const Target& target, uint64_t seed,
                              const std::function<void(const std::string&)>& step) {
  std::vector<std::string> names = vendor_operators();
  std::erase_if(names, [&](const std::string& name) { return with_cases.contains(name); });
  Result all{.outcome = Outcome::pass};
  std::vector<std::string> failures;
  size_t called = 0;
  for (const std::string& name : names) {
    step(name + ", with guessed arguments");
    const std::optional<json> call = guess_call(find_operator(name).value().schema());
    const Result result =
        call ? check_guessed(name, *call, target, seed) : Result{.outcome = Outcome::skipped};
    called += result.outcome == Outcome::pass || result.outcome == Outcome::fail ? 1 : 0;
    all.checks += result.checks;
    if (result.outcome == Outcome::fail) {
      all.evidence = failures.empty() ? result.evidence : all.evidence;
      failures.push_back(name + ": " + result.message);
    }
    if (result.op.poisoned_in) {
      break;
    }
  }
  if (!failures.empty()) {
    all.outcome = Outcome::fail;
    all.message = join(failures, "; ");
    return all;
  }
  all.message = names.empty() ? "the backend has no operator of its own without a case"
                              : c10::str("of the backend's ", counted(names.size(), "operator"),
                                         " without a case, ", called, " took guessed arguments");
  if (called == 0) {
    all.outcome = Outcome::skipped;
    all.skip = SkipKind::not_applicable;
  }
  return all;
}

}  // namespace conform
