#include "harness/operators/sweep.h"

#include <nlohmann/json.hpp>

#include "harness/model/errors.h"
#include "harness/model/names.h"
#include "harness/model/text.h"
#include "harness/operators/script.h"
#include "harness/operators/shrink.h"
#include "harness/operators/sources.h"

namespace conform {
namespace {

using Kind = Judgement::Kind;

/// Variants provoke PyTorch's warnings on purpose.
struct Silence : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

/// Unwinds the makers of variants.
struct FailureFound {};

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

class Sweep {
 public:
  explicit Sweep(Probe& probe)
      : probe_(probe),
        parameters_(probe.parameters()),
        op_(operator_of(probe)),
        policy_(op_, parameters_.value("policy", nlohmann::json::object())),
        dtype_(probe.has_parameter("dtype") ? probe.dtype() : at::kFloat),
        avoid_(parameters_.value("avoid", std::set<int64_t>())),
        describe_(parameters_.value("describe", int64_t{-1})),
        examiner_(probe, op_, policy_) {}

  Result run() {
    const std::vector<GivenCall> calls = read_calls(probe_, op_, policy_, dtype_);
    try {
      std::vector<const Call*> accepted;
      for (const GivenCall& given : calls) {
        if (try_given(given) && !given.call.raises) {
          accepted.push_back(&given.call);
        }
      }
      if (!accepted.empty() && (describe_ >= 0 || given_[Kind::right] + given_[Kind::waived] > 0)) {
        try_variants(std::move(accepted));
      }
    } catch (const FailureFound&) {
      return failed();
    }
    note_facts();
    return summary();
  }

  int64_t checks() const { return examiner_.checks(); }

 private:
  bool try_given(const GivenCall& given) {
    const Judgement judgement = attempt({.call = given.call});
    ++given_[judgement.kind];
    if (judgement.kind == Kind::inapplicable && !given.place.empty() &&
        !op_.schema().name().starts_with("aten::")) {
      throw HarnessError(given.place + ": " + judgement.reason +
                         "; a vendor's operator needs a twin, or 'returns'");
    }
    if (!judgement.reason.empty()) {
      reasons_.try_emplace(judgement.kind, judgement.reason);
    }
    return judgement.kind != Kind::inapplicable;
  }

  void try_variants(std::vector<const Call*> calls) {
    using Effort = Workbench::Effort;
    const Effort usual = dtype_ == at::kFloat ? Effort::lead : Effort::light;
    const bool states_results =
        std::ranges::any_of(calls, [](const Call* call) { return call->returns.has_value(); });
    Workbench bench{.probe = probe_,
                    .policy = policy_,
                    .examiner = examiner_,
                    .effort = probe_.text("depth") == "deep" ? Effort::deep : usual,
                    .dtype = dtype_,
                    .calls = std::move(calls),
                    .offer = [this](const Variant& variant) -> std::optional<int64_t> {
                      const Judgement judgement = attempt(variant);
                      return judgement.kind == Kind::inapplicable ? std::nullopt
                                                                  : std::optional(judgement.result_elements);
                    }};
    struct Maker {
      const char* kind;
      void (*offer)(Workbench&);
      bool keeps_results;
    };
    for (const Maker& maker : {Maker{"layouts", offer_layouts, true}, Maker{"lazy", offer_lazy_bits, true},
                               Maker{"device", offer_other_device, true}, Maker{"forms", offer_forms, false},
                               Maker{"values", offer_values, false}, Maker{"mixing", offer_mixing, false},
                               Maker{"flags", offer_flags, false}, Maker{"sizes", offer_sizes, false},
                               Maker{"gradients", offer_gradients, false}}) {
      if (policy_.allows(maker.kind) && (maker.keeps_results || !states_results)) {
        maker.offer(bench);
      }
    }
  }

  Judgement attempt(const Variant& variant) {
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

  void note_facts() {
    OperatorFacts& facts = probe_.facts();
    facts.calls = examiner_.calls();
    facts.route = examiner_.route();
    facts.bare_seconds = examiner_.bare_seconds();
    facts.reached = examiner_.watch().reached();
  }

  Result failed() {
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

  Result summary() {
    if (given_[Kind::right] + given_[Kind::waived] == 0) {
      return given_[Kind::unsupported] > 0
                 ? Result{.outcome = Outcome::unsupported, .message = reasons_[Kind::unsupported]}
                 : Result{.outcome = Outcome::skipped,
                          .skip = SkipKind::not_applicable,
                          .message = "no call applies: " + reasons_[Kind::inapplicable]};
    }
    std::vector<std::string> notes;
    if (waived_) {
      notes.push_back("passed only under a looser bound: " + parameters_.at("bound").value("reason", ""));
    }
    if (given_[Kind::unsupported] > 0) {
      notes.push_back(counted(given_[Kind::unsupported], "call") +
                      " unsupported: " + reasons_[Kind::unsupported]);
    }
    return {.outcome = Outcome::pass, .waived = waived_, .message = join(notes, "; ")};
  }

  Probe& probe_;
  const nlohmann::json& parameters_;
  c10::OperatorHandle op_;
  Policy policy_;
  at::ScalarType dtype_;
  std::set<int64_t> avoid_;
  int64_t describe_;
  Examiner examiner_;

  int64_t next_number_ = 0;
  std::map<Kind, size_t> given_;
  std::map<Kind, std::string> reasons_;  ///< The first of each kind.
  bool waived_ = false;
  std::optional<Failure> failure_;
};

}  // namespace

void sweep_operator(Probe& probe) {
  probe.facts().name = probe.text("operator");
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard quiet(&silence);
  try {
    Sweep sweep(probe);
    Result result = sweep.run();
    probe.conclude(std::move(result), sweep.checks());
  } catch (const c10::Error& error) {
    // What the device raises has been judged, so this came of the engine's own work on the CPU.
    throw HarnessError(std::string("the operator engine raised: ") + error.what_without_backtrace());
  } catch (const HarnessError&) {
    throw;
  } catch (const std::exception& error) {
    throw HarnessError(std::string("the operator engine raised: ") + error.what());
  }
}

}  // namespace conform
