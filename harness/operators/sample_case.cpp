#include "harness/operators/sample_case.h"

#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/operators/generate/sources.h"
#include "harness/operators/operator_case.h"
#include "harness/operators/workload_case.h"

namespace conform {
namespace {

using Kind = CallOutcome::Kind;

/// Variants provoke PyTorch's warnings on purpose.
struct Silence : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

class SampleCase : public OperatorCase {
 public:
  explicit SampleCase(Probe& probe)
      : OperatorCase(probe), dtype_(probe.has_parameter("dtype") ? probe.dtype() : at::kFloat) {}

  Result run() {
    const std::vector<GivenCall> calls = read_calls(probe_, op_, policy_, dtype_);
    try {
      std::vector<const Call*> accepted;
      for (const GivenCall& given : calls) {
        if (try_given(given) && !given.call.raises) {
          accepted.push_back(&given.call);
        }
      }
      if (!accepted.empty() && (only_describes() || given_[Kind::right] + given_[Kind::waived] > 0)) {
        try_variants(std::move(accepted));
      }
    } catch (const FailureFound&) {
      return failed();
    }
    note_facts();
    return summary();
  }

 private:
  bool try_given(const GivenCall& given) {
    const CallOutcome outcome = attempt({.call = given.call});
    ++given_[outcome.kind];
    if (outcome.kind == Kind::inapplicable && !given.place.empty() &&
        !op_.schema().name().starts_with("aten::")) {
      throw HarnessError(given.place + ": " + outcome.reason +
                         "; a vendor's operator needs a twin, or 'returns'");
    }
    if (!outcome.reason.empty()) {
      reasons_.try_emplace(outcome.kind, outcome.reason);
    }
    return outcome.kind != Kind::inapplicable;
  }

  void try_variants(std::vector<const Call*> calls) {
    using Effort = VariantContext::Effort;
    const Effort usual = dtype_ == at::kFloat ? Effort::lead : Effort::light;
    const bool states_results =
        std::ranges::any_of(calls, [](const Call* call) { return call->returns.has_value(); });
    VariantContext context{
        .probe = probe_,
        .policy = policy_,
        .checker = checker_,
        .effort = probe_.text("depth") == "deep" ? Effort::deep : usual,
        .dtype = dtype_,
        .calls = std::move(calls),
        .offer = [this](const Variant& variant) -> std::optional<int64_t> {
          const CallOutcome outcome = attempt(variant);
          return outcome.kind == Kind::inapplicable ? std::nullopt : std::optional(outcome.result_elements);
        }};
    struct Maker {
      const char* kind;
      void (*offer)(VariantContext&);
      bool keeps_results;
    };
    for (const Maker& maker :
         {Maker{"layouts", generate_layouts, true}, Maker{"lazy", generate_lazy_bits, true},
          Maker{"device", generate_other_device, true}, Maker{"forms", generate_forms, false},
          Maker{"values", generate_values, false}, Maker{"mixing", generate_mixing, false},
          Maker{"flags", generate_flags, false}, Maker{"sizes", generate_sizes, false},
          Maker{"gradients", generate_gradients, false}}) {
      if (policy_.allows(maker.kind) && (maker.keeps_results || !states_results)) {
        maker.offer(context);
      }
    }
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
    if (given_[Kind::unsupported] > 0) {
      notes.push_back(counted(given_[Kind::unsupported], "call") +
                      " unsupported: " + reasons_[Kind::unsupported]);
    }
    return passed(std::move(notes));
  }

  at::ScalarType dtype_;
  std::map<Kind, size_t> given_;
  std::map<Kind, std::string> reasons_;  ///< The first of each kind.
};

}  // namespace

void run_operator_case(Probe& probe) {
  probe.facts().name = probe.text("operator");
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard quiet(&silence);
  try {
    if (probe.has_parameter("workload")) {
      replay_workload(probe);
    }
    SampleCase sample_set(probe);
    sample_set.conclude(sample_set.run());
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
