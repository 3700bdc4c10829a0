#include "harness/operators/operator_case.h"

#include "harness/base/text.h"
#include "harness/operators/reproduce/script.h"
#include "harness/operators/reproduce/shrink.h"
#include "harness/protocol/step_page.h"

namespace conform {

OperatorCase::OperatorCase(const OperatorRequest& request, const c10::OperatorHandle& op)
    : request(request),
      op(op),
      policy(op, request.parameters.policy),
      checker(request.target, op, policy, request.parameters,
              request.tolerance != nullptr
                  ? Allowance{request.tolerance->relative, request.tolerance->absolute}
                  : Allowance()),
      transform_context{.policy = policy,
                        .dtype = dtype_of(request.parameters),
                        .results_of =
                            [this](const Call& call) {
                              return checker.on_cpu({.call = call}).value_or(Observation()).result_values();
                            },
                        .avoids_ties = request.parameters.workload.empty()} {}

CallOutcome OperatorCase::check(const Sample& sample, const Transforms& transforms) {
  const std::optional<Invocation> invocation = transformed(sample.call, transforms, transform_context);
  if (!invocation) {
    return {.reason = "a transform does not apply"};
  }
  Program program = sample.program;
  program.transforms = transforms;
  publish_program(encode_program(program));
  return checker.check(*invocation);
}

CallOutcome OperatorCase::attempt(const Sample& sample, Transforms transforms) {
  const int64_t number = next_number_++;
  checker.begin(number);
  if (request.search.avoid.contains(number)) {
    return {.reason = "the CPU's own kernel crashes"};
  }
  CallOutcome outcome = check(sample, transforms);
  waived_ = waived_ || outcome.kind == CallOutcome::Kind::waived;
  if (outcome.kind == CallOutcome::Kind::wrong) {
    throw Failure{sample, std::move(transforms), std::move(outcome.finding)};
  }
  return outcome;
}

OperatorCase::Failure OperatorCase::loss() const {
  // A script with this claim only makes the call, and so is lost in the same way.
  return {sample_of(op, policy, request.lost_in.value()),
          request.lost_in->transforms,
          {.claim = {Check::exception}}};
}

Result OperatorCase::failed(Failure failure) {
  Result result = with_facts({.outcome = Outcome::fail});
  OperatorFacts& facts = result.op;
  facts.through = checker.watch().through();
  const Call& call = failure.sample.call;

  const auto call_of = [&](const Transforms& transforms) {
    std::optional<Invocation> invocation = transformed(call, transforms, transform_context);
    return invocation ? std::optional(std::move(invocation->call)) : std::nullopt;
  };
  const auto retry = [&](const Transforms& transforms) {
    CallOutcome outcome = check(failure.sample, transforms);
    if (outcome.kind == CallOutcome::Kind::wrong && outcome.finding.claim == failure.finding.claim &&
        !request.lost_in) {
      failure.finding = std::move(outcome.finding);
      return Retry::fails_alike;
    }
    return outcome.kind == CallOutcome::Kind::right ? Retry::passes : Retry::other;
  };
  // A smaller random call may be right by chance, and stated results fit one call alone.
  const bool may_change_data = policy.takes_other_values() && policy.random.empty() && !call.returns;
  const Shrunk shrunk = request.search.shrink ? shrink(failure.transforms, {call_of, retry, may_change_data})
                                              : Shrunk{failure.transforms};

  facts.variant = describe_transforms(call, shrunk.transforms, /*names_arguments=*/true);
  facts.trigger = describe_transforms(call, shrunk.transforms, /*names_arguments=*/false);
  if (facts.variant.empty() && shrunk.needed_view) {
    facts.variant = call.label(call.slots().at(*shrunk.needed_view)) + " is a view";
    facts.trigger = "an input is a view";
  }
  facts.trigger = facts.trigger == facts.variant ? "" : facts.trigger;
  facts.check = failure.finding.claim.check;
  const Invocation invocation = transformed(call, shrunk.transforms, transform_context).value();
  facts.script = write_script(invocation, failure.finding, checker.twin());
  result.evidence = failure.finding.evidence;
  result.evidence.step = describe_call(invocation.call);
  result.message =
      one_line(result.evidence.found) + (facts.variant.empty() ? "" : "; only when " + facts.variant);
  return result;
}

Result OperatorCase::passed(std::vector<std::string> notes) const {
  if (waived_) {
    notes.insert(notes.begin(), request.tolerance->waiver());
  }
  return with_facts({.outcome = Outcome::pass, .waived = waived_, .message = join(notes, "; ")});
}

Result OperatorCase::with_facts(Result result) const {
  result.checks = checker.checks();
  result.op = {.name = request.parameters.name,
               .calls = checker.calls(),
               .route = checker.route(),
               .bare_seconds = checker.bare_seconds(),
               .reached = checker.watch().reached()};
  return result;
}

}  // namespace conform
