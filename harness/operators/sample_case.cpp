#include <map>

#include "harness/base/errors.h"
#include "harness/operators/operator_case.h"
#include "harness/operators/search/search.h"

namespace conform {
namespace {

using Kind = CallOutcome::Kind;

using Effort = VariantContext::Effort;

/// Effort goes where the vendor's code is. The search comes last, and its largest calls last in it, so a
/// program's number does not depend on the answer. `forward` is what the samples alone reached.
std::optional<SearchScope> scope_of_search(const OperatorCase& current, const RouteWatch::Kernels& forward) {
  const RouteWatch::Kernels& all = current.checker.watch().kernels();
  if (current.request.parameters.depth == Depth::quick || current.checker.lacks_oracle()) {
    return std::nullopt;
  }
  const bool is_large = current.request.parameters.large;
  if (current.request.search.cpu_only) {
    return SearchScope{.huge_calls = true, .huge_gradients = true, .past_32_bits = is_large};
  }
  // A composite of many kernels leaves the largest sizes to their own cases.
  // So does PyTorch's loop over a list.
  const bool is_loop = current.op.schema().name().starts_with("aten::_foreach_") && !all.own_by_name;
  const bool is_thin = forward.count <= 2 && !current.policy.is_view && !is_loop;
  const bool is_by_name = forward.any_by_name || all.own_by_name;
  if (!is_by_name && !all.backward_by_name && current.checker.route() == Route::fallback) {
    return std::nullopt;
  }
  return SearchScope{.huge_calls = is_thin && (is_by_name || all.backward_by_name),
                     .huge_gradients = all.backward_by_name,
                     .past_32_bits = is_large};
}

Effort effort_of_search(at::ScalarType dtype, Depth depth) {
  // The other dtypes share most of their code with float32.
  return dtype != at::kFloat ? Effort::light : depth == Depth::deep ? Effort::deep : Effort::lead;
}

void check_variants(OperatorCase& current, std::vector<const Sample*> samples,
                    const std::map<const Sample*, CallOutcome>& outcomes) {
  const at::ScalarType dtype = current.transform_context.dtype;
  const Effort usual = dtype == at::kFloat ? Effort::lead : Effort::light;
  VariantContext context{
      .target = current.request.target,
      .policy = current.policy,
      .transforms = current.transform_context,
      .effort = current.request.parameters.depth == Depth::deep ? Effort::deep : usual,
      .dtype = dtype,
      .has_twin = current.checker.twin() != nullptr,
      .samples = std::move(samples),
      .offer =
          [&](const Sample& sample, const Transforms& transforms) {
            const CallOutcome outcome = current.attempt(sample, transforms, outcomes.at(&sample));
            return outcome.kind == Kind::inapplicable ? std::nullopt : std::optional(outcome.result_elements);
          },
      .run_on_cpu =
          [&](const Invocation& invocation) {
            return current.checker.on_cpu(invocation).value_or(Observation()).result_values();
          },
      .next_seed = std::mt19937_64(current.request.seed)};
  const RouteWatch::Kernels forward = current.checker.watch().kernels();
  generate_variants(context);
  if (const std::optional<SearchScope> scope = scope_of_search(current, forward)) {
    context.effort = effort_of_search(dtype, current.request.parameters.depth);
    Search search(context, *scope);
    search.run();
    current.arguments_without_effect = search.arguments_without_effect;
    current.pairs = search.covering.possible();
    current.pairs_covered = search.covering.covered();
  }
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
                             (current.checker.twin() != nullptr ? "" : "; name a twin, or give 'returns'"));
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
  return current.conclude(
      {current.checker.lacks_oracle()
           ? "its values were only compared across layouts: add a 'twin' or 'returns' to its entry"
           : ""},
      otherwise);
}

}  // namespace conform
