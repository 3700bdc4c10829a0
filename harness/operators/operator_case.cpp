#include "harness/operators/operator_case.h"

#include <bit>

#include "harness/base/text.h"
#include "harness/operators/generate/kinds.h"
#include "harness/operators/reproduce/describe.h"
#include "harness/operators/reproduce/script.h"
#include "harness/protocol/step_page.h"

namespace conform {
namespace {

using Kind = CallOutcome::Kind;

constexpr size_t kMostScripts = 8;

/// What a key starts with. The later results of a list are not told apart.
std::string sort_of(const Claim& claim) {
  constexpr size_t most_told_apart = 4;
  const bool has_index = (claim.check == Check::result || claim.check == Check::gradient) &&
                         claim.index > 0 && claim.index < most_told_apart;
  return name_of(claim.check) + (has_index ? std::to_string(claim.index) : "");
}

CallKind trigger_of(const Transforms& transforms) {
  const CallKind kind = kind_of(transforms);
  return kind.empty() ? CallKind{kSampleKind} : kind;
}

bool is_costly(const Transforms& transforms) {
  return std::ranges::any_of(transforms, [](const Transform& transform) {
    return (transform.factor == Factor::stretch || transform.factor == Factor::tile ||
            transform.factor == Factor::sizes) &&
           !transform.numbers.empty() && transform.numbers.front() > (1 << 18);
  });
}

nlohmann::json policy_keys(const c10::OperatorHandle& op, const OperatorParameters& parameters) {
  nlohmann::json keys = parameters.policy;
  if (lacks_oracle(op, parameters)) {
    // Nothing tells which other calls are valid.
    keys["values"] = "structured";
    for (const char* kind : {"lazy", "forms", "gradients", "versions"}) {
      keys["without"].push_back(kind);
    }
  }
  return keys;
}

}  // namespace

OperatorCase::OperatorCase(const OperatorRequest& request, const c10::OperatorHandle& op)
    : request(request),
      op(op),
      policy(op, policy_keys(op, request.parameters)),
      checker(request.target, op, policy, request.parameters, request.tolerance),
      transform_context{.policy = policy,
                        .dtype = dtype_of(request.parameters),
                        .results_of =
                            [this](const Call& call) {
                              return checker.on_cpu({.call = call}).value_or(Observation()).result_values();
                            },
                        .avoids_ties = request.parameters.workload.empty()} {}

CallOutcome OperatorCase::check(const Sample& sample, const Transforms& transforms, bool uses_device) {
  const std::optional<Invocation> invocation = transformed(sample.call, transforms, transform_context);
  if (!invocation) {
    return {.reason = "a transform does not apply"};
  }
  if (const int64_t most = request.parameters.max_elements;
      most > 0 && invocation->largest() > std::max(most, sample.call.largest())) {
    return {.reason = c10::str("the config leaves out tensors of more than ", most, " elements"),
            .refused_as = kCappedKind};
  }
  Program program = sample.program;
  program.transforms = transforms;
  publish_program(encode_program(program));
  if (request.search.cpu_only && number_ == request.search.last) {
    checker.run_references(*invocation);
  }
  return checker.check(*invocation, uses_device);
}

CallOutcome OperatorCase::attempt(const Sample& sample, const Transforms& transforms,
                                  const CallOutcome& of_sample) {
  const protocol::OperatorSearch& search = request.search;
  if (search.last >= 0 && number_ >= search.last) {
    throw Stopped();
  }
  checker.begin(++number_);
  if (search.avoid.contains(number_)) {
    return {.reason = "the CPU's own kernel crashes"};
  }
  // A wrong one takes seconds to judge. The generators only ask whether the CPU lets a call be tiled.
  if (is_costly(transforms) && !search.lost.contains(number_) &&
      (log_.explains(kind_of(transforms)) || (search.cpu_only && number_ != search.last))) {
    const bool tiles = transforms.back().factor == Factor::tile &&
                       check(sample, transforms, /*uses_device=*/false).kind == Kind::right;
    return {.kind = tiles ? Kind::lost : Kind::inapplicable, .reason = "it would only meet a known fault"};
  }
  if (search.lost.contains(number_) || log_.find_loss(kind_of(transforms)) != nullptr) {
    return attempt_lost(sample, transforms);
  }
  return search.cpu_only ? check(sample, transforms, /*uses_device=*/false)
                         : attempt_on_device(sample, transforms, of_sample);
}

CallOutcome OperatorCase::attempt_on_device(const Sample& sample, const Transforms& transforms,
                                            const CallOutcome& of_sample) {
  CallOutcome outcome = check(sample, transforms);
  if (outcome.poisons) {
    Result result = outcome.kind == Kind::wrong
                        ? report({sample, transforms, outcome.finding}, checker.watch().through(),
                                 /*shrinks=*/false, /*has_script=*/true)
                        : Result{.outcome = Outcome::pass};
    result.op.poisoned_in = number_;
    throw Stopped{with_facts(std::move(result))};
  }
  if (outcome.kind == Kind::waived) {
    waiver_ = outcome.reason.empty() ? request.tolerance->waiver() : outcome.reason;
  }
  CallLog::Entry* const control = std::exchange(latest_finding_, nullptr);
  if (outcome.kind == Kind::wrong) {
    const Claim claim = outcome.finding.claim;
    latest_finding_ = &note_wrong({sample, transforms, std::exchange(outcome.finding, {claim})},
                                  of_sample.kind == Kind::wrong && of_sample.finding.claim == claim, control);
    note_arguments(*latest_finding_, sample, transforms);
  } else if (outcome.kind == Kind::unsupported || outcome.refused_as != nullptr) {
    const char* as = outcome.refused_as;
    log_.add_refused(as != nullptr                         ? CallKind{as}
                     : of_sample.kind == Kind::unsupported ? CallKind()
                                                           : kind_of(transforms),
                     outcome.reason);
  } else if (outcome.kind != Kind::inapplicable) {
    log_.add_checked(kind_of(transforms));
  }
  return outcome;
}

CallOutcome OperatorCase::attempt_lost(const Sample& sample, const Transforms& transforms) {
  // The generators go by the CPU's results, and must make the same programs as before.
  CallOutcome outcome = check(sample, transforms, /*uses_device=*/false);
  const CallKind kind = kind_of(transforms);
  const auto lost = request.search.lost.find(number_);
  if (lost == request.search.lost.end()) {
    return outcome.kind == Kind::right
               ? CallOutcome{.kind = Kind::lost, .result_elements = outcome.result_elements}
               : outcome;
  }
  if (lost->second.empty()) {
    log_.add_checked(kind);
    return outcome;
  }
  const FindingKey key{lost->second, trigger_of(transforms)};
  CallLog::Entry* entry = log_.find(key);
  entry = entry == nullptr ? &log_.add(key) : entry;
  entry->lost_in = entry->lost_in.value_or(number_);
  log_.add_wrong(*entry, kind);
  note_arguments(*entry, sample, transforms);
  outcome.kind = Kind::lost;
  return outcome;
}

CallLog::Entry& OperatorCase::note_wrong(Failure failure, bool is_sample_wrong, CallLog::Entry* control) {
  const CallKind kind = kind_of(failure.transforms);
  const Transform& last = failure.transforms.empty()
                              ? Transform()
                              : *std::ranges::max_element(failure.transforms, {}, &Transform::factor);
  // Such a program follows its control: the same call, without the others.
  const bool has_control = involves_other_calls(last.factor);
  FindingKey key{
      sort_of(failure.finding.claim),
      has_control ? kind_of({last}) : trigger_of(is_sample_wrong ? Transforms() : failure.transforms)};
  // Any call has it, and only a large one shows it.
  const bool has_trigger = failure.finding.claim.check != Check::rounding;
  key.trigger = has_trigger ? key.trigger : CallKind();
  CallLog::Entry* entry = has_control && control != nullptr ? control : log_.find(key);
  if (entry == nullptr) {
    std::vector<std::string> through = checker.watch().through();
    if (!has_control && has_trigger) {
      failure.transforms = needed_transforms(failure.transforms, shrink_context(failure));
      key.trigger = trigger_of(failure.transforms);
      make_repeatable(failure);
    }
    const std::set<const Policy::CudaFault*> unlike = wrong_without_condition(failure, key);
    const std::vector<std::string>& copies = failure.finding.copies;
    const bool shrinks = request.search.shrink &&
                         std::ranges::find_first_of(copies, request.search.wrong_copies) == copies.end();
    const bool has_script = log_.findings() < (shrinks ? kMostScripts : 1);
    entry = &log_.add(key);
    entry->unlike = unlike;
    entry->report = report(std::move(failure), std::move(through), has_script && shrinks, has_script);
  }
  log_.add_wrong(*entry, kind);
  return *entry;
}

void OperatorCase::make_repeatable(Failure& failure) {
  constexpr int64_t repeats = 1000;
  const ShrinkContext context = shrink_context(failure);
  if (failure.finding.claim.check != Check::result || is_costly(failure.transforms) ||
      kind_of(failure.transforms).contains("gradients") ||
      context.retry(failure.transforms) != Retry::passes) {
    return;
  }
  Transforms repeated = failure.transforms;
  repeated.push_back({.factor = Factor::repeat, .numbers = {repeats}});
  if (context.retry(repeated) == Retry::fails_alike) {
    failure.transforms = std::move(repeated);
  }
}

Result OperatorCase::describe_loss() {
  checker.begin(number_);
  // A script with this claim only makes the call, and so is lost in the same way.
  const Program& program = request.lost_in.value();
  return with_facts(
      report({sample_of(op, policy, program), program.transforms, {.claim = {Check::exception}}}, {},
             request.search.shrink, /*has_script=*/true));
}

ShrinkContext OperatorCase::shrink_context(Failure& failure) {
  const Call& call = failure.sample.call;
  const auto call_of = [this, &call](const Transforms& transforms) {
    std::optional<Invocation> invocation = transformed(call, transforms, transform_context);
    return invocation ? std::optional(std::move(invocation->call)) : std::nullopt;
  };
  const auto retry = [this, &failure](const Transforms& transforms) {
    CallOutcome outcome = check(failure.sample, transforms);
    if (outcome.kind == Kind::wrong && outcome.finding.claim == failure.finding.claim && !request.lost_in) {
      failure.finding = std::move(outcome.finding);
      return Retry::fails_alike;
    }
    return outcome.kind == Kind::right ? Retry::passes : Retry::other;
  };
  // A smaller random call may be right by chance, and stated results fit one call alone.
  const bool may_resize = policy.random.empty() && !call.returns;
  return {call_of, retry, policy.takes_other_values() && may_resize,
          policy.takes_other_sizes() && may_resize};
}

Result OperatorCase::report(Failure failure, std::vector<std::string> through, bool shrinks,
                            bool has_script) {
  const Call& call = failure.sample.call;
  const Shrunk shrunk =
      shrinks ? shrink(failure.transforms, shrink_context(failure)) : Shrunk{failure.transforms};

  Result result{.outcome = Outcome::fail};
  OperatorFacts& facts = result.op;
  facts.through = std::move(through);
  const Invocation invocation = transformed(call, shrunk.transforms, transform_context).value();
  const Call& described = invocation.call;
  facts.variant = describe_transforms(described, shrunk.transforms, /*names_arguments=*/true);
  facts.trigger = describe_transforms(described, shrunk.transforms, /*names_arguments=*/false);
  if (facts.variant.empty() && shrunk.needed_view) {
    facts.variant = described.label(described.slots().at(*shrunk.needed_view)) + " is a view";
    facts.trigger = "an input is a view";
  }
  facts.trigger = facts.trigger == facts.variant ? "" : facts.trigger;
  facts.check = failure.finding.claim.check;
  facts.script =
      has_script ? write_script(invocation, failure.finding, checker.twin(), request.script_data) : "";
  result.evidence = failure.finding.evidence;
  result.copies = failure.finding.copies;
  result.evidence.step = describe_call(invocation.call);
  if (const std::optional<Tiling>& tiling = invocation.tiling) {
    result.evidence.step +=
        c10::str(", with the dimension of ", tiling->period,
                 tiling->pads ? " padded with zeros" : " repeated", " to ", tiling->length);
    result.evidence.first += result.evidence.first.empty() || tiling->pads
                                 ? ""
                                 : c10::str(", in the repeat at ", failure.finding.period_start);
  }
  result.message =
      one_line(result.evidence.found) + (facts.variant.empty() ? "" : "; only when " + facts.variant);
  // In a program's own data, any other length is only where some value happens to be.
  const auto is_near_power = [](uint64_t length) {
    return std::has_single_bit(length) || std::has_single_bit(length - 1);
  };
  if (shrunk.boundary && (!call.is_live || is_near_power(*shrunk.boundary))) {
    result.message +=
        c10::str("; wrong from a length of ", *shrunk.boundary, ", and ", *shrunk.boundary - 1, " is right");
  }
  if (annotate) {
    annotate(failure, result);
  }
  return result;
}

Result OperatorCase::conclude(std::vector<std::string> notes, const Result& otherwise) {
  if (log_.findings() > 0) {
    return with_facts(log_.failure(policy.cuda_fails));
  }
  if (!has_judged()) {
    return with_facts(otherwise);
  }
  notes.insert(notes.begin(), {waiver_, log_.describe_refusals()});
  std::erase(notes, "");
  return with_facts({.outcome = Outcome::pass, .waived = !waiver_.empty(), .message = join(notes, "; ")});
}

Result OperatorCase::with_facts(Result result) const {
  OperatorFacts& facts = result.op;
  facts.name = request.parameters.name;
  facts.calls = total(log_.checked);
  facts.checked = log_.checked;
  facts.refused = log_.refused;
  facts.route = checker.route();
  facts.bare_seconds = checker.bare_seconds();
  facts.tolerance_used = std::ceil(checker.tolerance_used() * 1000) / 1000;
  facts.arguments_without_effect = arguments_without_effect;
  facts.pairs = pairs;
  facts.pairs_covered = pairs_covered;
  facts.reached = checker.watch().reached();
  // Calls that were right in an earlier worker count too.
  result.checks = std::max(checker.checks(), facts.calls);
  return result;
}

}  // namespace conform
