#include "harness/operators/workload_case.h"

#include <ATen/native/CPUFallback.h>
#include <nlohmann/json.hpp>
#include <torch/library.h>

#include <list>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/device/device.h"
#include "harness/device/unsupported.h"
#include "harness/operators/generate/sources.h"
#include "harness/operators/operator_case.h"

namespace conform {
namespace {

using nlohmann::json;
using Kind = CallOutcome::Kind;

constexpr size_t kMostMissing = 32;

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  at::native::cpu_fallback(op, stack);
}

/// Every operator that the trial lacks. To get past each, the CPU's kernel stands in for it until the end.
std::set<std::string> missing_operators(CallChecker& checker, const Trial& trial) {
  std::set<std::string> missing;
  std::list<torch::Library> stand_ins;
  while (missing.size() < kMostMissing) {
    const std::optional<Raised> raised = checker.try_on_device(trial);
    const std::optional<std::string> name = raised ? OperatorWatch::missing_operator(*raised) : std::nullopt;
    const std::optional<c10::OperatorHandle> op =
        name && missing.insert(*name).second ? find_operator(*name) : std::nullopt;
    if (!op || op->hasKernelForDispatchKey(device_under_test().key) ||
        !op->hasKernelForDispatchKey(c10::DispatchKey::CPU)) {
      break;
    }
    stand_ins
        .emplace_back(torch::Library::IMPL, name->substr(0, name->find(':')), device_under_test().key,
                      __FILE__, __LINE__)
        .impl(name->c_str(), torch::CppFunction::makeFromBoxedFunction<run_on_cpu>());
  }
  return missing;
}

/// The call with gradients taken of what required them. A leaf cannot be written to, so an in-place operator
/// gives way to its twin, which has the same derivative.
std::optional<Variant> with_recorded_gradients(Call call, const json& record) {
  std::vector<size_t> leaves;
  const std::vector<Slot> slots = call.slots();
  for (size_t index = 0; index < slots.size(); ++index) {
    const json& argument = record.at(call.parameter(slots[index].argument).name());
    const json& tensor = slots[index].item ? argument.at(*slots[index].item) : argument;
    if (tensor.is_object() && tensor.value("requires_grad", false)) {
      leaves.push_back(index);
    }
  }
  if (c10::OperatorName name = call.op.operator_name();
      name.name.ends_with('_') && !name.name.ends_with("__")) {
    name.name.pop_back();
    const std::optional<c10::OperatorHandle> twin = c10::Dispatcher::singleton().findSchema(name);
    if (!twin || twin->schema().arguments().size() != call.arguments.size()) {
      return std::nullopt;
    }
    call.op = *twin;
  }
  const Dress dress = [leaves](const Call& given) {
    return Trial{.call = given, .upstream = Trial::Upstream::plain, .leaves = leaves};
  };
  return leaves.empty() ? std::nullopt
                        : std::optional(Variant{"gradients are taken", std::move(call), dress});
}

class WorkloadCase : public OperatorCase {
 public:
  explicit WorkloadCase(Probe& probe) : OperatorCase(probe), facts_(probe.facts().workload.emplace_back()) {}

  Result run() {
    const json records = read_recorded(parameters_.at("recorded"));
    std::vector<std::pair<int64_t, const json*>> backward;
    try {
      for (const json& record : records) {
        if (const int64_t position = record.at("origin").at("gradient_position");
            replay(record) && position > 0) {
          backward.emplace_back(position, &record);
        }
      }
      std::ranges::sort(backward);
      for (const auto& [position, record] : backward) {
        replay_gradients(*record);
      }
    } catch (const FailureFound&) {
      return wrong();
    }
    note_facts();
    return summary();
  }

 private:
  /// Says whether the call could be made.
  bool replay(const json& record) {
    std::optional<Call> call;
    try {
      call = decode_given(probe_, op_, policy_, record, at::kFloat);
    } catch (const InputError& error) {
      unknown_ = std::string("this PyTorch does not know the call: ") + error.what();
      return false;
    }
    turn_to(record, "position");
    const CallOutcome outcome = attempt({.call = *call});
    if (outcome.kind == Kind::inapplicable) {
      unchecked_ = outcome.reason;
      return false;
    }
    forward_kernels_[&record] = checker_.watch().through();
    note(record, outcome, {.call = *call});
    facts_.checked += outcome.kind == Kind::unsupported ? 0 : uses_of(record);
    return true;
  }

  // Decoded again, since all of a program's inputs may not fit in memory at once.
  void replay_gradients(const json& record) {
    const std::optional<Variant> variant =
        with_recorded_gradients(decode_given(probe_, op_, policy_, record, at::kFloat), record);
    if (variant && probe_.has("autograd")) {
      turn_to(record, "gradient_position");
      in_backward_of_ = &record;
      facts_.backward = true;
      note(record, attempt(*variant), variant->dress(variant->call).value());
    } else if (variant) {
      facts_.missing["autograd"] += uses_of(record);
    }
  }

  static int64_t uses_of(const json& record) { return record.at("origin").at("uses"); }

  void turn_to(const json& record, const char* position) {
    const json& origin = record.at("origin");
    facts_.position = origin.at(position);
    facts_.module = origin.value("module", "");
    facts_.source = origin.value("source", "");
  }

  void note(const json& record, const CallOutcome& outcome, const Trial& trial) {
    if (only_describes()) {
      return;
    }
    if (outcome.kind == Kind::right || outcome.kind == Kind::waived) {
      facts_.fell_back += checker_.watch().route() == Route::fallback && fell_back_.insert(&record).second
                              ? uses_of(record)
                              : 0;
      return;
    }
    // A gradient that cannot be judged, as of dropout, needs its kernels all the same.
    const bool is_runnable = outcome.kind == Kind::unsupported || outcome.reason.ends_with("random numbers");
    std::set<std::string> missing =
        is_runnable ? missing_operators(checker_, trial) : std::set<std::string>();
    if (outcome.kind == Kind::unsupported && missing.empty()) {
      missing.insert(one_line(outcome.reason, 100));
    }
    for (const std::string& name : missing) {
      facts_.missing[name] += lacked_.emplace(&record, name).second ? uses_of(record) : 0;
    }
  }

  Result wrong() {
    Result result = failed();
    std::vector<std::string> kernels =
        in_backward_of_ == nullptr ? std::vector<std::string>() : probe_.facts().through;
    std::erase_if(kernels, [&](const std::string& name) {
      const std::vector<std::string>& forward = forward_kernels_.at(in_backward_of_);
      return is_mandatory_operator(name) || std::ranges::find(forward, name) != forward.end();
    });
    if (!kernels.empty() && !only_describes()) {
      result.evidence.hint = "the forward call is right, and its backward ran " + join(kernels, ", ");
    }
    return result;
  }

  Result summary() {
    facts_.position = 0;
    facts_.backward = false;
    facts_.module = facts_.source = "";
    if (!facts_.missing.empty()) {
      std::vector<std::string> names;
      std::ranges::transform(facts_.missing, std::back_inserter(names),
                             [](const auto& entry) { return entry.first; });
      return {.outcome = Outcome::unsupported, .message = "the backend lacks " + join(names, ", ")};
    }
    const std::string why = !unknown_.empty()     ? unknown_
                            : !unchecked_.empty() ? unchecked_
                                                  : "a recording cannot hold its arguments";
    if (facts_.checked == 0) {
      return {.outcome = Outcome::skipped,
              .skip = unknown_.empty() ? SkipKind::not_applicable : SkipKind::torch_version,
              .message = why};
    }
    const int64_t left = parameters_.at("uses").get<int64_t>() - facts_.checked;
    return left == 0 ? passed({}) : passed({counted(left, "use") + " not checked: " + why});
  }

  WorkloadFacts& facts_;
  std::string unknown_;
  std::string unchecked_;
  const json* in_backward_of_ = nullptr;
  std::map<const json*, std::vector<std::string>> forward_kernels_;
  std::set<const json*> fell_back_;
  std::set<std::pair<const json*, std::string>> lacked_;
};

}  // namespace

void replay_workload(Probe& probe) {
  WorkloadCase replay(probe);
  replay.conclude(replay.run());
}

}  // namespace conform
