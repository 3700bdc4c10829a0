#include "harness/operators/check/call_checker.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/MemoryOverlap.h>
#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/device/device.h"
#include "harness/device/unsupported.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/check/randomness.h"
#include "harness/protocol/step_page.h"
#include "harness/results/findings.h"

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

CallChecker::CallChecker(const Target& target, const c10::OperatorHandle& op, const Policy& policy,
                         const OperatorParameters& parameters, Allowance vendor)
    : target_(target),
      op_(op),
      policy_(policy),
      vendor_(vendor),
      no_fallback_(parameters.no_fallback),
      rerun_([this](const Invocation& invocation) { return on_cpu(invocation); }),
      watch_(target.dtypes) {
  if (!parameters.twin.empty()) {
    twin_ = find_operator(parameters.twin);
    if (!twin_ || twin_->schema().arguments().size() < op.schema().arguments().size()) {
      throw HarnessError("the twin " + parameters.twin +
                         (twin_ ? " takes fewer arguments" : " is not an operator"));
    }
  }
}

std::optional<Observation> CallChecker::on_cpu(const Invocation& invocation) {
  begin(number_);
  if (invocation.call.returns) {
    return Executor::stated(invocation.call);
  }
  try {
    return executor_.run(invocation, twin_.value_or(invocation.call.op), c10::kCPU, true);
  } catch (...) {
    cpu_error_ = target_.runtime.current_exception().message;
    return std::nullopt;
  }
}

c10::Device CallChecker::device_of(const Invocation& invocation) const {
  return invocation.on_other_device ? target_.other_device.value() : target_.device;
}

Observation CallChecker::on_device(const Invocation& invocation) {
  publish_call(protocol::Side::device, number_);
  return executor_.run(
      invocation, invocation.call.op, device_of(invocation), target_.has_storage,
      [&](const std::function<void()>& action) { watch_.watch(invocation.call.op, action); });
}

std::optional<Raised> CallChecker::try_on_device(const Invocation& invocation) {
  publish_call(protocol::Side::device, number_);
  return target_.runtime.attempt(
      [&] { executor_.run(invocation, invocation.call.op, device_of(invocation), target_.has_storage); });
}

std::optional<std::string> CallChecker::unsupported_dtype(const Invocation& invocation,
                                                          const std::optional<Observation>& cpu) const {
  std::vector<at::ScalarType> wanted;
  for (const Slot& slot : invocation.call.slots()) {
    wanted.push_back(invocation.call.tensor(slot).scalar_type());
  }
  for (size_t index = 0; cpu && index < cpu->results.size(); ++index) {
    if (cpu->results[index].device && !policy_.unspecified.contains(index)) {
      wanted.push_back(cpu->results[index].value.scalar_type());
    }
  }
  const auto lacking =
      std::ranges::find_if(wanted, [&](at::ScalarType dtype) { return !target_.dtypes.contains(dtype); });
  return lacking == wanted.end() ? std::nullopt : std::optional(dtype_name(*lacking));
}

void CallChecker::begin(int64_t number) {
  number_ = number;
  publish_call(protocol::Side::cpu, number_);
}

CallOutcome CallChecker::check(const Invocation& invocation, bool uses_device) {
  const at::Tensor state = policy_.random.empty() ? at::Tensor() : cpu_generator_state();
  const std::optional<Observation> cpu = on_cpu(invocation);
  if (cpu.has_value() == invocation.call.raises || (!cpu && !is_promised(cpu_error_))) {
    return {.reason = cpu ? "the CPU accepts the call" : "the CPU raises: " + one_line(cpu_error_)};
  }
  const bool is_random = state.defined() && !same_bits(state, cpu_generator_state());
  if (is_random && !invocation.leaves.empty()) {
    return {.reason = "the gradients depend on the random numbers", .is_runnable = true};
  }
  if (cpu && wrote_to_broadcast(invocation.call, *cpu)) {
    return {.reason = "the CPU writes to a broadcast input"};
  }
  CallOutcome outcome{.kind = Kind::right};
  if (const std::optional<std::string> dtype = unsupported_dtype(invocation, cpu)) {
    outcome = {.kind = Kind::unsupported,
               .reason = "the device does not hold " + *dtype,
               .refused_as = kOtherDtypeKind};
  } else if (uses_device && invocation.call.raises) {
    outcome = judge_refusal(invocation);
  } else if (uses_device) {
    Observation found;
    const std::optional<Raised> raised = target_.runtime.attempt([&] { found = on_device(invocation); });
    outcome = raised ? judge_exception(*raised) : judge(invocation, *cpu, found, is_random);
  }
  for (size_t index = 0; cpu && index < cpu->results.size(); ++index) {
    // Each further result of a list costs as much as many elements.
    outcome.result_elements +=
        (index > 3 ? 256 : 0) + (cpu->results[index].value.defined() ? cpu->results[index].value.numel() : 0);
  }
  return outcome;
}

CallOutcome CallChecker::judge_refusal(const Invocation& invocation) {
  const std::optional<Raised> raised = target_.runtime.attempt([&] {
    on_device(invocation);
    // An error may come late.
    if (target_.can_synchronize) {
      device_under_test().guard().synchronizeDevice(target_.device.index());
    }
  });
  if (raised && OperatorWatch::operator_without_kernel(*raised)) {
    return judge_exception(*raised);
  }
  ++checks_;
  if (!raised) {
    return wrong(
        {{Check::acceptance},
         {.expected = "an exception, as on the CPU: " + one_line(cpu_error_), .found = "no exception"}});
  }
  route_ = std::max(route_, watch_.route());
  return {.kind = Kind::right, .poisons = is_poisoned()};
}

bool CallChecker::is_poisoned() const {
  publish_call(protocol::Side::device, number_);
  return !target_.is_healthy();
}

void CallChecker::run_references(const Invocation& invocation) {
  if (const std::optional<Observation> cpu = on_cpu(invocation)) {
    const ResultCheck::Terms terms{.policy = policy_};
    ResultCheck(invocation, *cpu, terms, rerun_).references(epsilon_of(at::kFloat));
    cpu_contradicts_itself(invocation, *cpu, terms);
  }
}

CallOutcome CallChecker::judge_exception(const Raised& raised) const {
  const std::optional<std::string> missing = OperatorWatch::missing_operator(raised);
  CallOutcome failure =
      wrong({{Check::exception},
             {.expected = "no exception", .found = head(raised.text(), 2000), .stack = raised.stack}});
  // Whatever it says, an error that the device does not survive is no refusal.
  failure.poisons = is_poisoned();
  if (failure.poisons) {
    failure.finding.evidence.hint = "the device no longer works after this error";
    return failure;
  }
  if (missing) {
    return {.kind = Kind::unsupported, .reason = "the backend does not implement " + *missing};
  }
  const auto says = [&](const std::string& words) { return raised.message.find(words) != std::string::npos; };
  const char* refused_as = watch_.wanted_other_dtype()                  ? kOtherDtypeKind
                           : std::ranges::any_of(policy_.excuses, says) ? kExcusedKind
                                                                        : nullptr;
  // The first is how AT_DISPATCH turns down a dtype, and the second how a custom_op turns down a gradient.
  if (says("\" not implemented for '") || says("no autograd formula was registered") ||
      refused_as != nullptr) {
    return {.kind = Kind::unsupported, .reason = one_line(raised.message), .refused_as = refused_as};
  }
  return failure;
}

CallOutcome CallChecker::judge(const Invocation& invocation, const Observation& cpu, const Observation& found,
                               bool is_random) {
  ResultCheck::Terms terms{
      .policy = policy_, .vendor = vendor_, .has_storage = target_.has_storage, .judges_values = !is_random};
  std::optional<Finding> finding = check_current_device();
  if (finding) {
    return wrong(*finding);
  }
  const bool is_own_call = invocation.call.op == op_ && invocation.leaves.empty();
  route_ = is_own_call ? std::max(route_, watch_.route()) : route_;
  ResultCheck result_check(invocation, cpu, terms, rerun_);
  finding = result_check.check(found, device_of(invocation));
  if (finding && is_ambiguous(policy_.ambiguous, invocation.call)) {
    terms.judges_values = false;
    finding = invocation.leaves.empty() ? result_check.check(found, device_of(invocation)) : std::nullopt;
  }
  checks_ += result_check.checks();
  if (finding && cpu_contradicts_itself(invocation, cpu, terms)) {
    return {.reason = "the CPU's result depends on the layout"};
  }
  if (!finding && is_random) {
    const RandomCall random{.call = invocation.call,
                            .policy = policy_,
                            .on_cpu = [&] { return on_cpu(invocation).value(); },
                            .on_device = [&] { return on_device(invocation); }};
    const std::optional<Raised> raised = target_.runtime.attempt([&] {
      finding = check_support(random, found);
      if (!finding && samples_left_ > 0 && is_worth_sampling(found)) {
        --samples_left_;
        finding =
            check_sample(random, target_.has_generator ? std::optional(device_of(invocation)) : std::nullopt);
      }
    });
    if (raised) {
      return judge_exception(*raised);
    }
  }
  if (!finding && is_own_call) {
    finding = check_route();
  }
  return finding ? wrong(*finding) : CallOutcome{.kind = result_check.waived() ? Kind::waived : Kind::right};
}

std::optional<Finding> CallChecker::check_current_device() {
  if (const c10::Device current = device_under_test().guard().getDevice();
      !same_device(current, target_.device)) {
    device_under_test().guard().setDevice(target_.device);
    return Finding{{Check::current_device},
                   {.expected = "the current device stays " + target_.device.str(),
                    .found = "the current device became " + current.str()}};
  }
  return std::nullopt;
}

std::optional<Finding> CallChecker::check_route() const {
  if (no_fallback_ && watch_.route() == Route::fallback) {
    return Finding{
        .claim = {Check::route},
        .evidence = {.expected = "no use of the CPU, as --no-fallback demands",
                     .found = "the call fell back to the CPU"},
        .settings = {{"operator", op_.schema().name()},
                     {watch_.lacks_kernel() ? "without_kernel" : "on_cpu", watch_.fallback_operator()}}};
  }
  return std::nullopt;
}

// Some of the CPU's own kernels mishandle strides, and that is not the vendor's fault.
bool CallChecker::cpu_contradicts_itself(const Invocation& invocation, const Observation& cpu,
                                         const ResultCheck::Terms& terms) {
  const std::vector<Slot> slots = invocation.call.slots();
  const auto is_awkward = [&](const Slot& slot) {
    const at::Tensor tensor = invocation.call.tensor(slot);
    return !is_plain(tensor) || has_lazy_bit(tensor);
  };
  const bool depends_on_layout = policy_.is_view || op_.schema().name().starts_with("aten::as_strided");
  if (depends_on_layout || std::ranges::none_of(slots, is_awkward)) {
    return false;
  }
  if (wrote_outside(invocation.call, cpu)) {
    return true;
  }
  Invocation plain = invocation;
  for (const Slot& slot : slots) {
    plain.call.replace(slot, packed(invocation.call.tensor(slot)));
  }
  const std::optional<Observation> second = on_cpu(plain);
  if (!second) {
    return false;
  }
  // Both ways, since each bound grows with the error of the result that it is built on.
  ResultCheck from_plain(plain, *second, terms, rerun_);
  ResultCheck from_awkward(invocation, cpu, terms, rerun_);
  return from_plain.check_results(cpu) || from_plain.check_gradients(cpu) ||
         from_awkward.check_results(*second) || from_awkward.check_gradients(*second);
}

}  // namespace conform
