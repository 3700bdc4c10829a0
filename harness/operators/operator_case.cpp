#include "harness/operators/operator_case.h"

#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/operators/reproduce/script.h"

namespace conform {
namespace {

using Kind = CallOutcome::Kind;

c10::OperatorHandle operator_of(Probe& probe) {
  const std::string name = probe.text("operator");
  if (const std::optional<c10::OperatorHandle> op = find_operator(name)) {
    return *op;
  }
  if (!probe.has_parameter("calls")) {
    probe.skip(SkipKind::torch_version, "this PyTorch has no operator " + name);
  }
  std::vector<std::string> known;
  for (const c10::OperatorName& other : c10::Dispatcher::singleton().getAllOpNames()) {
    known.push_back(name_of_operator(other));
  }
  const std::string place = probe.parameters()["calls"].at(0).at("place");
  throw HarnessError(place + ": no operator is named " + in_quotes(name) + suggestion(name, known));
}

}  // namespace

OperatorCase::OperatorCase(Probe& probe)
    : probe_(probe),
      parameters_(probe.parameters()),
      op_(operator_of(probe)),
      policy_(op_, parameters_.value("policy", nlohmann::json::object())),
      checker_(probe, op_, policy_),
      avoid_(parameters_.value("avoid", std::set<int64_t>())),
      describe_(parameters_.value("describe", int64_t{-1})) {}

CallOutcome OperatorCase::attempt(const Variant& variant) {
  const int64_t number = next_number_++;
  checker_.begin(number);
  const std::optional<Trial> trial = avoid_.contains(number) ? std::nullopt
                                     : variant.dress         ? variant.dress(variant.call)
                                                             : Trial{.call = variant.call};
  if (!trial) {
    return {.reason = "the CPU's own kernel crashes"};
  }
  CallOutcome outcome = number == describe_
                            ? CallOutcome{.kind = Kind::wrong, .finding = {.claim = "exception"}}
                            : checker_.check(*trial, /*on_device=*/describe_ < 0);
  waived_ = waived_ || outcome.kind == Kind::waived;
  if (outcome.kind == Kind::wrong) {
    failure_ = {variant, *trial, outcome.finding};
    throw FailureFound();
  }
  return outcome;
}

void OperatorCase::note_facts() {
  OperatorFacts& facts = probe_.facts();
  facts.calls = checker_.calls();
  facts.route = checker_.route();
  facts.bare_seconds = checker_.bare_seconds();
  facts.reached = checker_.watch().reached();
}

Result OperatorCase::failed() {
  note_facts();
  OperatorFacts& facts = probe_.facts();
  facts.through = checker_.watch().through();
  Failure failure = std::move(failure_).value();
  if (describe_ < 0 && parameters_.value("shrink", true)) {
    failure = shrink(std::move(failure), checker_, policy_);
  }
  facts.variant = failure.variant.difference;
  facts.script = write_script(failure.trial, failure.finding, checker_.twin());
  Result result{.outcome = Outcome::fail, .evidence = failure.finding.evidence};
  result.evidence.step = describe_call(failure.trial.call);
  result.message =
      one_line(result.evidence.found) + (facts.variant.empty() ? "" : "; only when " + facts.variant);
  return result;
}

Result OperatorCase::passed(std::vector<std::string> notes) const {
  if (waived_) {
    notes.insert(notes.begin(), tolerance_for(probe_.vendor_tolerances(), probe_.text("operator"),
                                              probe_.text("dtype", "invalid"))
                                    ->waiver());
  }
  return {.outcome = Outcome::pass, .waived = waived_, .message = join(notes, "; ")};
}

}  // namespace conform
