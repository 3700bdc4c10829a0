#include <map>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/operators/generate/variants.h"
#include "harness/operators/operator_case.h"

namespace conform {
namespace {

using Kind = CallOutcome::Kind;

void check_variants(OperatorCase& current, std::vector<const Sample*> samples) {
  using Effort = VariantContext::Effort;
  const at::ScalarType dtype = current.transform_context.dtype;
  const Effort usual = dtype == at::kFloat ? Effort::lead : Effort::light;
  VariantContext context{
      .target = current.request.target,
      .policy = current.policy,
      .transforms = current.transform_context,
      .effort = current.request.parameters.depth == Depth::deep ? Effort::deep : usual,
      .dtype = dtype,
      .has_twin = current.checker.twin().has_value(),
      .samples = std::move(samples),
      .offer =
          [&](const Sample& sample, Transforms transforms) {
            const CallOutcome outcome = current.attempt(sample, std::move(transforms));
            return outcome.kind == Kind::inapplicable ? std::nullopt : std::optional(outcome.result_elements);
          },
      .next_seed = std::mt19937_64(current.request.seed)};
  generate_variants(context);
}

}  // namespace

Result check_samples(OperatorCase& current) {
  if (current.request.lost_in) {
    return current.failed(current.loss());
  }
  const std::vector<Sample> samples =
      read_samples(current.op, current.policy, current.request.parameters, current.request.seed);
  std::map<Kind, size_t> counts;
  std::map<Kind, std::string> first_reasons;
  const auto any_passed = [&] { return counts[Kind::right] + counts[Kind::waived] > 0; };
  try {
    std::vector<const Sample*> accepted;
    for (const Sample& sample : samples) {
      const CallOutcome outcome = current.attempt(sample, {});
      ++counts[outcome.kind];
      first_reasons.try_emplace(outcome.kind, outcome.reason);
      if (outcome.kind != Kind::inapplicable && !sample.call.raises) {
        accepted.push_back(&sample);
      } else if (outcome.kind == Kind::inapplicable && !sample.place.empty() &&
                 !current.op.schema().name().starts_with("aten::")) {
        throw HarnessError(sample.place + ": " + outcome.reason +
                           "; a vendor's operator needs a twin, or 'returns'");
      }
    }
    if (!accepted.empty() && any_passed()) {
      check_variants(current, std::move(accepted));
    }
  } catch (OperatorCase::Failure& failure) {
    return current.failed(std::move(failure));
  }

  const size_t unsupported = counts[Kind::unsupported];
  if (any_passed()) {
    return unsupported == 0 ? current.passed({})
                            : current.passed({counted(unsupported, "call") +
                                              " unsupported: " + first_reasons[Kind::unsupported]});
  }
  return current.with_facts(
      unsupported > 0 ? Result{.outcome = Outcome::unsupported, .message = first_reasons[Kind::unsupported]}
                      : Result{.outcome = Outcome::skipped,
                               .skip = SkipKind::not_applicable,
                               .message = "no call applies: " + first_reasons[Kind::inapplicable]});
}

}  // namespace conform
