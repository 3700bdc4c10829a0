#include "harness/operators/check/call_checker.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/empty.h>
#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/device/unsupported.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/check/randomness.h"
#include "harness/protocol/protocol.h"
#include "harness/protocol/step_page.h"

namespace conform {
namespace {

using Kind = CallOutcome::Kind;

CallOutcome wrong(Finding finding) { return {.kind = Kind::wrong, .finding = std::move(finding)}; }

at::Tensor cpu_generator_state() { return at::detail::getDefaultCPUGenerator().get_state(); }

/// Whether a run changed a written argument's buffer outside that argument.
bool wrote_outside(const Call& call, const Observation& observation) {
  const std::vector<Slot> slots = call.slots();
  for (size_t index = 0; index < slots.size(); ++index) {
    const auto& [before, after] = observation.buffers[observation.arguments[index].buffer];
    if (!call.is_written(slots[index].argument) || !after.defined()) {
      continue;
    }
    if (after.sizes() != before.sizes()) {
      return true;
    }
    const at::Tensor restored = after.clone();
    view_like(restored, call.tensor(slots[index])).copy_(call.tensor(slots[index]));
    if (!same_bits(restored, before)) {
      return true;
    }
  }
  return false;
}

bool wrote_to_broadcast(const Call& call, const Observation& observation) {
  const std::vector<Slot> slots = call.slots();
  for (size_t index = 0; index < slots.size(); ++index) {
    const auto& [before, after] = observation.buffers[observation.arguments[index].buffer];
    if (at::has_internal_overlap(call.tensor(slots[index])) == at::MemOverlap::Yes && after.defined() &&
        !same_bits(after, before)) {
      return true;
    }
  }
  return false;
}

/// PyTorch looks for overlap, and limits the dimensions, only where a kernel happens to.
bool is_promised(const std::string& error) {
  return !error.starts_with("unsupported operation: ") && error.find("up to 64 dims") == std::string::npos;
}

}  // namespace

Call packed(const Call& call) {
  Call plain = call;
  for (const Slot& slot : call.slots()) {
    const at::Tensor tensor = call.tensor(slot);
    plain.replace(slot, at::empty(tensor.sizes(), tensor.dtype()).copy_(tensor));
  }
  return plain;
}

CallChecker::CallChecker(Probe& probe, const c10::OperatorHandle& op, const Policy& policy)
    : probe_(probe),
      op_(op),
      policy_(policy),
      no_fallback_(probe.parameters().value("no_fallback", false)),
      has_storage_(probe.has("storage")),
      device_(probe.device()),
      rerun_([this](const Trial& trial) { return on_cpu(trial); }),
      watch_(held_dtypes_) {
  for (const at::ScalarType dtype :
       {at::kBool, at::kByte, at::kChar, at::kShort, at::kInt, at::kLong, at::kHalf, at::kBFloat16,
        at::kFloat, at::kDouble, at::kComplexFloat, at::kComplexDouble}) {
    if (probe.has(dtype_name(dtype))) {
      held_dtypes_.insert(dtype);
    }
  }
  if (const VendorTolerance* tolerance =
          tolerance_for(probe.vendor_tolerances(), probe.text("operator"), probe.text("dtype", "invalid"))) {
    vendor_ = {tolerance->relative, tolerance->absolute};
  }
  if (probe.has_parameter("twin")) {
    twin_ = find_operator(probe.text("twin"));
    if (!twin_ || twin_->schema().arguments().size() < op.schema().arguments().size()) {
      throw HarnessError("the twin " + probe.text("twin") +
                         (twin_ ? " takes fewer arguments" : " is not an operator"));
    }
  }
}

std::optional<Observation> CallChecker::on_cpu(const Trial& trial) {
  begin(number_);
  if (trial.call.returns) {
    return Executor::stated(trial.call);
  }
  try {
    return executor_.run(trial, twin_.value_or(trial.call.op), c10::kCPU, true);
  } catch (...) {
    cpu_error_ = probe_.backend().runtime().current_exception().message;
    return std::nullopt;
  }
}

c10::Device CallChecker::device_of(const Trial& trial) const {
  return trial.on_other_device ? probe_.other_device() : device_;
}

Observation CallChecker::on_device(const Trial& trial) {
  publish_step(protocol::kDeviceCallStep + std::to_string(number_));
  return executor_.run(trial, trial.call.op, device_of(trial), has_storage_,
                       [&](const std::function<void()>& action) { watch_.watch(trial.call.op, action); });
}

std::optional<Raised> CallChecker::try_on_device(const Trial& trial) {
  publish_step(protocol::kDeviceCallStep + std::to_string(number_));
  return probe_.attempt([&] { executor_.run(trial, trial.call.op, device_of(trial), has_storage_); });
}

std::optional<std::string> CallChecker::dtype_not_held(const Trial& trial,
                                                       const std::optional<Observation>& cpu) const {
  std::vector<at::ScalarType> wanted;
  for (const Slot& slot : trial.call.slots()) {
    wanted.push_back(trial.call.tensor(slot).scalar_type());
  }
  for (size_t index = 0; cpu && index < cpu->results.size(); ++index) {
    if (cpu->results[index].device && !policy_.unspecified.contains(index)) {
      wanted.push_back(cpu->results[index].value.scalar_type());
    }
  }
  const auto lacking =
      std::ranges::find_if(wanted, [&](at::ScalarType dtype) { return !held_dtypes_.contains(dtype); });
  return lacking == wanted.end() ? std::nullopt : std::optional(dtype_name(*lacking));
}

void CallChecker::begin(int64_t number) {
  number_ = number;
  publish_step(protocol::kHostCallStep + std::to_string(number_));
}

CallOutcome CallChecker::check(const Trial& trial, bool on_device) {
  const at::Tensor state = policy_.random.empty() ? at::Tensor() : cpu_generator_state();
  const std::optional<Observation> cpu = on_cpu(trial);
  if (cpu.has_value() == trial.call.raises || (!cpu && !is_promised(cpu_error_))) {
    return {.reason = cpu ? "the CPU accepts the call" : "the CPU raises: " + one_line(cpu_error_)};
  }
  const bool is_random = state.defined() && !same_bits(state, cpu_generator_state());
  if (is_random && trial.upstream != Trial::Upstream::none) {
    return {.reason = "the gradients depend on the random numbers"};
  }
  if (cpu && wrote_to_broadcast(trial.call, *cpu)) {
    return {.reason = "the CPU writes to a broadcast input"};
  }
  CallOutcome outcome{.kind = Kind::right};
  if (const std::optional<std::string> dtype = dtype_not_held(trial, cpu)) {
    outcome = {.kind = Kind::unsupported, .reason = "the device does not hold " + *dtype};
  } else if (on_device && trial.call.raises) {
    outcome = judge_refusal(trial);
  } else if (on_device) {
    Observation found;
    const std::optional<Raised> raised = probe_.attempt([&] { found = this->on_device(trial); });
    outcome = raised ? judge_exception(*raised) : judge(trial, *cpu, found, is_random);
  }
  calls_ += on_device && outcome.kind != Kind::unsupported && outcome.kind != Kind::inapplicable ? 1 : 0;
  for (size_t index = 0; cpu && index < cpu->results.size(); ++index) {
    // Each further result of a list costs as much as many elements.
    outcome.result_elements +=
        (index > 3 ? 256 : 0) + (cpu->results[index].value.defined() ? cpu->results[index].value.numel() : 0);
  }
  return outcome;
}

CallOutcome CallChecker::judge_refusal(const Trial& trial) {
  const std::optional<Raised> raised = probe_.attempt([&] {
    on_device(trial);
    // An error may come late.
    if (probe_.has("device_synchronize")) {
      probe_.guard().synchronizeDevice(device_.index());
    }
  });
  if (raised && raised->message.starts_with("Could not run")) {
    return judge_exception(*raised);
  }
  ++checks_;
  if (!raised) {
    return wrong(
        {"acceptance",
         {.expected = "an exception, as on the CPU: " + one_line(cpu_error_), .found = "no exception"}});
  }
  route_ = std::max(route_, watch_.route());
  return {.kind = Kind::right};
}

CallOutcome CallChecker::judge_exception(const Raised& raised) const {
  if (const std::optional<std::string> name = OperatorWatch::missing_operator(raised)) {
    return {.kind = Kind::unsupported, .reason = "the backend does not implement " + *name};
  }
  // The first is how AT_DISPATCH turns down a dtype, and the second how a custom_op turns down a gradient.
  const auto says = [&](const std::string& words) { return raised.message.find(words) != std::string::npos; };
  if (says("\" not implemented for '") || says("no autograd formula was registered") ||
      watch_.wanted_other_dtype() || std::ranges::any_of(policy_.excuses, says)) {
    return {.kind = Kind::unsupported, .reason = one_line(raised.message)};
  }
  return wrong(
      {"exception", {.expected = "no exception", .found = head(raised.text(), 2000), .stack = raised.stack}});
}

CallOutcome CallChecker::judge(const Trial& trial, const Observation& cpu, const Observation& found,
                               bool is_random) {
  ResultCheck::Terms terms{
      .policy = policy_, .vendor = vendor_, .has_storage = has_storage_, .judges_values = !is_random};
  std::optional<Finding> finding = check_surroundings(trial);
  if (finding) {
    return wrong(*finding);
  }
  ResultCheck result_check(trial, cpu, terms, rerun_);
  finding = result_check.check(found, device_of(trial));
  if (finding && is_ambiguous(policy_.ambiguous, trial.call)) {
    terms.judges_values = false;
    finding =
        trial.upstream == Trial::Upstream::none ? result_check.check(found, device_of(trial)) : std::nullopt;
  }
  checks_ += result_check.checks();
  if (finding && cpu_contradicts_itself(trial, cpu, terms)) {
    return {.reason = "the CPU's result depends on the layout"};
  }
  if (!finding && is_random) {
    const RandomCall random{.call = trial.call,
                            .policy = policy_,
                            .on_cpu = [&] { return on_cpu(trial).value(); },
                            .on_device = [&] { return on_device(trial); }};
    const std::optional<Raised> raised = probe_.attempt([&] {
      finding = check_support(random, found);
      if (!finding && samples_left_ > 0 && is_worth_sampling(found)) {
        --samples_left_;
        finding =
            check_sample(random, probe_.has("generator") ? std::optional(device_of(trial)) : std::nullopt);
      }
    });
    if (raised) {
      return judge_exception(*raised);
    }
  }
  return finding ? wrong(*finding) : CallOutcome{.kind = result_check.waived() ? Kind::waived : Kind::right};
}

std::optional<Finding> CallChecker::check_surroundings(const Trial& trial) {
  if (const c10::Device current = probe_.guard().getDevice(); !same_device(current, device_)) {
    probe_.guard().setDevice(device_);
    return Finding{"current device",
                   {.expected = "the current device stays " + device_.str(),
                    .found = "the current device became " + current.str()}};
  }
  if (trial.call.op != op_ || trial.upstream != Trial::Upstream::none) {
    return std::nullopt;
  }
  route_ = std::max(route_, watch_.route());
  if (no_fallback_ && watch_.route() == Route::fallback) {
    return Finding{"route",
                   {.expected = "no use of the CPU, as --no-fallback demands",
                    .found = "the call fell back to the CPU"}};
  }
  return std::nullopt;
}

// Some of the CPU's own kernels mishandle strides, and that is not the vendor's fault.
bool CallChecker::cpu_contradicts_itself(const Trial& trial, const Observation& cpu,
                                         const ResultCheck::Terms& terms) {
  const std::vector<Slot> slots = trial.call.slots();
  const auto is_awkward = [&](const Slot& slot) {
    const at::Tensor tensor = trial.call.tensor(slot);
    return !is_plain(tensor) || tensor.is_neg() || tensor.is_conj();
  };
  const bool depends_on_layout = policy_.is_view || op_.schema().name().starts_with("aten::as_strided");
  if (depends_on_layout || std::ranges::none_of(slots, is_awkward)) {
    return false;
  }
  if (wrote_outside(trial.call, cpu)) {
    return true;
  }
  Trial plain = trial;
  plain.call = packed(trial.call);
  const std::optional<Observation> second = on_cpu(plain);
  if (!second) {
    return false;
  }
  // Both ways, since each bound grows with the error of the result that it is built on.
  ResultCheck from_plain(plain, *second, terms, rerun_);
  ResultCheck from_awkward(trial, cpu, terms, rerun_);
  return from_plain.check_results(cpu) || from_plain.check_gradients(cpu) ||
         from_awkward.check_results(*second) || from_awkward.check_gradients(*second);
}

}  // namespace conform
