#include "harness/operators/inquiry.h"

#include <nlohmann/json.hpp>

#include "harness/model/errors.h"
#include "harness/model/names.h"
#include "harness/model/text.h"
#include "harness/operators/script.h"

namespace conform {
namespace {

using Kind = Judgement::Kind;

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

Inquiry::Inquiry(Probe& probe)
    : probe_(probe),
      parameters_(probe.parameters()),
      op_(operator_of(probe)),
      policy_(op_, parameters_.value("policy", nlohmann::json::object())),
      examiner_(probe, op_, policy_),
      avoid_(parameters_.value("avoid", std::set<int64_t>())),
      describe_(parameters_.value("describe", int64_t{-1})) {}

Judgement Inquiry::attempt(const Variant& variant) {
  const int64_t number = next_number_++;
  examiner_.begin(number);
  const std::optional<Trial> trial = avoid_.contains(number) ? std::nullopt
                                     : variant.dress         ? variant.dress(variant.call)
                                                             : Trial{.call = variant.call};
  if (!trial) {
    return {.reason = "the CPU's own kernel crashes"};
  }
  Judgement judgement = number == describe_
                            ? Judgement{.kind = Kind::wrong, .finding = {.claim = "exception"}}
                            : examiner_.examine(*trial, /*on_device=*/describe_ < 0);
  waived_ = waived_ || judgement.kind == Kind::waived;
  if (judgement.kind == Kind::wrong) {
    failure_ = {variant, *trial, judgement.finding};
    throw FailureFound();
  }
  return judgement;
}

void Inquiry::note_facts() {
  OperatorFacts& facts = probe_.facts();
  facts.calls = examiner_.calls();
  facts.route = examiner_.route();
  facts.bare_seconds = examiner_.bare_seconds();
  facts.reached = examiner_.watch().reached();
}

Result Inquiry::failed() {
  note_facts();
  OperatorFacts& facts = probe_.facts();
  facts.through = examiner_.watch().through();
  Failure failure = std::move(failure_).value();
  if (describe_ < 0 && parameters_.value("shrink", true)) {
    failure = shrink(std::move(failure), examiner_, policy_);
  }
  facts.variant = failure.variant.difference;
  facts.script = write_script(failure.trial, failure.finding, examiner_.twin());
  Result result{.outcome = Outcome::fail, .evidence = failure.finding.evidence};
  result.evidence.step = describe_call(failure.trial.call);
  result.message =
      one_line(result.evidence.found) + (facts.variant.empty() ? "" : "; only when " + facts.variant);
  return result;
}

Result Inquiry::passed(std::vector<std::string> notes) const {
  if (waived_) {
    notes.insert(notes.begin(),
                 "passed only under a looser bound: " + parameters_.at("bound").value("reason", ""));
  }
  return {.outcome = Outcome::pass, .waived = waived_, .message = join(notes, "; ")};
}

}  // namespace conform
