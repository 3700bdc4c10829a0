#include <map>

#include "harness/base/errors.h"
#include "harness/operators/generate/variants.h"
#include "harness/operators/operator_case.h"

namespace conform {
namespace {

using Kind = CallOutcome::Kind;

void check_variants(OperatorCase& current, std::vector<const Sample*> samples,
                    const std::map<const Sample*, CallOutcome>& outcomes) {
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
          [&](const Sample& sample, const Transforms& transforms) {
            const CallOutcome outcome = current.attempt(sample, transforms, outcomes.at(&sample));
            return outcome.kind == Kind::inapplicable ? std::nullopt : std::optional(outcome.result_elements);
          },
      .next_seed = std::mt19937_64(current.request.seed)};
  generate_variants(context);
}

}  // namespace

Result check_samples(OperatorCase& current) {
  if (current.request.lost_in) {
    return current.describe_loss();
  }
  const std::vector<Sample> samples =
      read_samples(current.op, current.policy, current.request.parameters, current.request.seed);
  std::vector<Call> calls;
  calls.reserve(samples.size());
  std::ranges::transform(samples, std::back_inserter(calls), &Sample::call);
  current.checker.set_samples(std::move(calls));
  std::map<const Sample*, CallOutcome> outcomes;
  std::string first_reason;
  try {
    std::vector<const Sample*> accepted;
    for (const Sample& sample : samples) {
      const CallOutcome& outcome = outcomes[&sample] = current.attempt(sample, {});
      if (outcome.kind == Kind::inapplicable) {
        first_reason = first_reason.empty() ? outcome.reason : first_reason;
        if (!sample.place.empty() && !current.op.schema().name().starts_with("aten::")) {
          throw HarnessError(sample.place + ": " + outcome.reason +
                             "; a vendor's operator needs a twin, or 'returns'");
        }
      } else if (outcome.kind != Kind::lost && !sample.call.raises) {
        accepted.push_back(&sample);
      }
    }
    if (!accepted.empty() && (current.has_judged() || current.request.search.cpu_only)) {
      check_variants(current, std::move(accepted), outcomes);
    }
  } catch (OperatorCase::Stopped& stopped) {
    if (stopped.result) {
      return std::move(*stopped.result);
    }
  }
  const Result otherwise =
      current.log().refused.empty()
          ? Result{.outcome = Outcome::skipped,
                   .skip = SkipKind::not_applicable,
                   .message = "no call applies: " + first_reason}
          : Result{.outcome = Outcome::unsupported, .message = current.log().first_refusal};
  return current.conclude({}, otherwise);
}

}  // namespace conform
