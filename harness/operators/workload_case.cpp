// Runs a recorded program's calls of one operator, each from its own inputs.

#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/base/lists.h"
#include "harness/base/text.h"
#include "harness/device/unsupported.h"
#include "harness/operators/operator_case.h"

namespace conform {
namespace {

using nlohmann::json;
using Kind = CallOutcome::Kind;

/// The call with gradients taken of what required them. A leaf cannot be written to, so an in-place operator
/// gives way to its functional form, which has the same derivative.
Transforms recorded_gradients(const Call& call, const json& record) {
  Transform gradients{Factor::gradients, name_of(LayoutKind::contiguous)};
  const std::vector<Slot> slots = call.slots();
  for (size_t index = 0; index < slots.size(); ++index) {
    const json& argument = record.at(call.parameter(slots[index].argument).name());
    const json& tensor = slots[index].item ? argument.at(*slots[index].item) : argument;
    if (tensor.is_object() && tensor.value("requires_grad", false)) {
      gradients.slots.push_back(index);
    }
  }
  if (gradients.slots.empty()) {
    return {};
  }
  if (c10::OperatorName name = call.op.operator_name();
      name.name.ends_with('_') && !name.name.ends_with("__")) {
    name.name.pop_back();
    const std::optional<c10::OperatorHandle> functional = c10::Dispatcher::singleton().findSchema(name);
    const bool fits = functional && functional->schema().arguments().size() == call.arguments.size();
    return fits ? Transforms{{Factor::overload, name_of_operator(name)}, gradients} : Transforms();
  }
  return {gradients};
}

int64_t uses_of(const json& record) { return record.at("origin").at("uses"); }

class WorkloadCase {
 public:
  explicit WorkloadCase(OperatorCase& current) : current_(current) {
    current.annotate = [this](const OperatorCase::Failure& failure, Result& result) {
      locate(failure, result);
    };
  }

  Result run() {
    std::optional<Result> result;
    try {
      if (current_.request.lost_in) {
        result = current_.describe_loss();
      } else {
        replay_all();
      }
    } catch (OperatorCase::Stopped& stopped) {
      result = std::move(stopped.result);
    }
    if (!result) {
      result = summary();
    }
    result->op.workload.resize(1);
    result->op.workload.front().take_counts(facts_);
    return std::move(*result);
  }

 private:
  void replay_all() {
    records_ = read_recorded(current_.request.parameters.recorded.value());
    std::vector<std::pair<int64_t, const json*>> backward;
    for (const json& record : records_) {
      if (const int64_t position = record.at("origin").at("gradient_position");
          replay(record) && position > 0) {
        backward.emplace_back(position, &record);
      }
    }
    std::ranges::sort(backward);
    for (const auto& [position, record] : backward) {
      replay_gradients(*record);
    }
  }

  Sample sample_for(const json& record) const {
    return sample_of(current_.op, current_.policy, record, at::kFloat,
                     current_.request.seed + (&record - &records_[0]));
  }

  /// Says whether its gradients are worth taking.
  bool replay(const json& record) {
    std::optional<Sample> sample;
    try {
      sample = sample_for(record);
    } catch (const InputError& error) {
      unknown_ = std::string("this PyTorch does not know the call: ") + error.what();
      return false;
    }
    const CallOutcome outcome = current_.attempt(*sample, {});
    if (outcome.kind == Kind::inapplicable) {
      unchecked_ = outcome.reason;
      return false;
    }
    forward_kernels_[&record] = current_.checker.watch().through();
    note(record, outcome, *sample, {});
    if (outcome.kind != Kind::unsupported) {
      facts_.checked += uses_of(record);
      facts_.computing = computes_ ? facts_.checked : 0;
      facts_.scaled += record.at("origin").value("scaled", false) ? uses_of(record) : 0;
      facts_.merged += record.at("origin").value("merged", int64_t{0});
    }
    return outcome.kind != Kind::wrong && outcome.kind != Kind::lost;
  }

  // Decoded again, since all of a program's inputs may not fit in memory at once.
  void replay_gradients(const json& record) {
    const Sample sample = sample_for(record);
    const Transforms gradients = recorded_gradients(sample.call, record);
    if (!gradients.empty() && current_.request.target.has_autograd) {
      in_backward_of_ = &record;
      note(record, current_.attempt(sample, gradients), sample, gradients);
    } else if (!gradients.empty()) {
      facts_.missing["autograd"] += uses_of(record);
    }
  }

  void note(const json& record, const CallOutcome& outcome, const Sample& sample,
            const Transforms& transforms) {
    if (outcome.kind == Kind::right || outcome.kind == Kind::waived) {
      const bool fell_back = computes_ && current_.checker.watch().route() == Route::fallback;
      facts_.fell_back += fell_back && fell_back_.insert(&record).second ? uses_of(record) : 0;
      return;
    }
    std::set<std::string> missing;
    // A gradient that cannot be judged, as of dropout, needs its kernels all the same.
    if ((outcome.kind == Kind::unsupported || outcome.is_runnable) && !current_.request.search.cpu_only) {
      missing = current_.checker.missing_operators(
          transformed(sample.call, transforms, current_.transform_context).value());
    }
    if (outcome.kind == Kind::unsupported && missing.empty()) {
      missing.insert(one_line(outcome.reason, 100));
    }
    for (const std::string& name : missing) {
      facts_.missing[name] += lacked_.emplace(&record, name).second ? uses_of(record) : 0;
    }
  }

  void locate(const OperatorCase::Failure& failure, Result& result) const {
    const json origin = json::from_msgpack(failure.sample.program.call).at("origin");
    const bool backward = std::ranges::count(failure.transforms, Factor::gradients, &Transform::factor) > 0;
    result.op.workload = {{.position = origin.at(backward ? "gradient_position" : "position"),
                           .module = origin.value("module", ""),
                           .source = origin.value("source", ""),
                           .backward = backward}};
    std::vector<std::string> kernels =
        in_backward_of_ == nullptr ? std::vector<std::string>() : result.op.through;
    std::erase_if(kernels, [&](const std::string& name) {
      const std::vector<std::string>& forward = forward_kernels_.at(in_backward_of_);
      return is_mandatory_operator(name) || std::ranges::find(forward, name) != forward.end();
    });
    if (!kernels.empty()) {
      result.evidence.hint = "the forward call is right, and its backward ran " + join(kernels, ", ");
    }
  }

  Result summary() const {
    if (!facts_.missing.empty() && current_.log().findings() == 0) {
      return current_.with_facts({.outcome = Outcome::unsupported,
                                  .message = "the backend lacks " + join(keys_of(facts_.missing), ", ")});
    }
    const std::string why = !unknown_.empty()     ? unknown_
                            : !unchecked_.empty() ? unchecked_
                                                  : "a recording cannot hold its arguments";
    const int64_t left = current_.request.parameters.uses - facts_.checked;
    return current_.conclude(
        {left == 0 ? "" : counted(left, "use") + " not checked: " + why,
         facts_.scaled == 0 ? "" : counted(facts_.scaled, "use") + " checked at a smaller size",
         facts_.merged == 0 ? "" : counted(facts_.merged, "use") + " checked at other lengths"},
        {.outcome = Outcome::skipped,
         .skip = unknown_.empty() ? SkipKind::not_applicable : SkipKind::torch_version,
         .message = why});
  }

  OperatorCase& current_;
  bool computes_ = KernelFacts(current_.op).computes;
  json records_;
  WorkloadFacts facts_;
  std::string unknown_;
  std::string unchecked_;
  const json* in_backward_of_ = nullptr;
  std::map<const json*, std::vector<std::string>> forward_kernels_;
  std::set<const json*> fell_back_;
  std::set<std::pair<const json*, std::string>> lacked_;
};

}  // namespace

Result check_workload(OperatorCase& current) { return WorkloadCase(current).run(); }

}  // namespace conform
