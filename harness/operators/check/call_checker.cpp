#include "harness/operators/check/call_checker.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/MemoryOverlap.h>
#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/device/device.h"
#include "harness/device/operator_watch.h"
#include "harness/device/unsupported.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/check/randomness.h"
#include "harness/operators/execute/surroundings.h"
#include "harness/operators/generate/sources.h"
#include "harness/protocol/step_page.h"
#include "harness/results/findings.h"

namespace conform {
namespace {

using Kind = CallOutcome::Kind;

CallOutcome wrong(Finding finding) { return {.kind = Kind::wrong, .finding = std::move(finding)}; }

at::Tensor cpu_generator_state() { return at::detail::getDefaultCPUGenerator().get_state(); }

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

std::optional<Finding> check_nan_shows(const Call& call, const Observation& cpu, const Observation& found,
                                       const Policy& policy) {
  // A kernel need not read an operand whose factor is zero.
  const auto is_zero = [&](const char* name) {
    return call.named(name).isScalar() && call.named(name).toScalar().toComplexDouble() == 0.0;
  };
  if (std::ranges::any_of(std::array{"alpha", "beta", "weight"}, is_zero)) {
    return std::nullopt;
  }
  const auto has_nan = [](const at::Tensor& value) {
    return value.defined() && value.isnan().any().item<bool>();
  };
  // Nor a weight that meets only padding.
  const c10::IValue padding = call.named("padding");
  const bool is_padded = padding.isString() ||
                         (padding.isIntList() && std::ranges::any_of(padding.toIntVector(), std::identity()));
  if (is_padded && call.named("weight").isTensor() && has_nan(call.named("weight").toTensor())) {
    return std::nullopt;
  }
  // Further results may be statistics, unless they are the members of one list.
  const size_t count = std::min<size_t>(cpu.results.size(), policy.long_lists ? SIZE_MAX : 1);
  for (size_t index = 0; index < count; ++index) {
    if (!policy.unspecified.contains(index) && has_nan(cpu.results[index].value) &&
        !has_nan(found.results[index].value)) {
      return Finding{
          .claim = {Check::result, index},
          .evidence = {.expected = c10::str("result ", index, ": some NaN, as on the CPU"),
                       .found = c10::str("result ", index, ": no NaN"),
                       .hint = "a model that has diverged would go on with numbers that look valid"},
          .settings = {{"only_nan", 1}}};
    }
  }
  return std::nullopt;
}

/// PyTorch looks for overlap, and limits the dimensions, only where a kernel happens to.
bool is_promised(const std::string& error) {
  return !error.starts_with("unsupported operation: ") && error.find("up to 64 dims") == std::string::npos;
}

}  // namespace

CallChecker::CallChecker(const Target& target, const c10::OperatorHandle& op, const Policy& policy,
                         const OperatorParameters& parameters, const VendorTolerance* tolerance)
    : target_(target),
      op_(op),
      policy_(policy),
      twin_(twin_of(op, parameters, target)),
      vendor_(tolerance == nullptr ? Allowance() : Allowance{tolerance->relative, tolerance->absolute}),
      no_fallback_(parameters.no_fallback),
      dtype_(dtype_of(parameters)),
      // A vendor's kernel may take float64 for its own dtype unchecked.
      rerun_([this](const Invocation& invocation) {
        return lacks_oracle() || invocation.largest() > most_doubted_ ? std::nullopt : on_cpu(invocation);
      }),
      watch_(target.dtypes) {}

std::optional<Observation> CallChecker::on_cpu(const Invocation& invocation) {
  begin(number_);
  if (invocation.call.returns) {
    return Executor::stated(invocation.call);
  }
  if (invocation.call.raises && lacks_oracle()) {
    cpu_error_ = "the case file says so";
    return std::nullopt;
  }
  if (would_harm_cpu(invocation.call)) {
    cpu_error_ = "its kernel would write past its buffers";
    return std::nullopt;
  }
  try {
    return executor_.run(invocation, twin(), c10::kCPU, true);
  } catch (...) {
    cpu_error_ = target_.runtime.current_exception().message;
    return std::nullopt;
  }
}

c10::Device CallChecker::device_of(const Invocation& invocation) const {
  return invocation.on_other_device ? target_.other_device.value() : target_.device;
}

Observation CallChecker::on_device(const Invocation& invocation, const Observation* cpu) {
  OperatorWatch::forget_products_and_copies();
  publish_call(protocol::Side::device, number_);
  Surroundings surroundings(invocation, target_);
  const auto watched = [&](const std::function<void()>& action) {
    // Each repeat is progress.
    publish_call(protocol::Side::device, number_);
    surroundings.await_other_call();
    watch_.watch(invocation.call.op, action);
  };
  if (invocation.tiling) {
    // Results that are free in sign or order may all be far from the CPU's.
    return executor_.run_tiled(invocation, nullptr, target_.device, target_.has_storage,
                               policy_.invariant.empty() ? cpu : nullptr, watched);
  }
  const std::vector<at::Tensor> expected = cpu == nullptr ? std::vector<at::Tensor>() : cpu->result_values();
  return invocation.repeats > 1
             ? executor_.run_repeatedly(invocation, target_, expected, watched)
             : executor_.run(invocation, nullptr, device_of(invocation), target_.has_storage, watched);
}

std::optional<Raised> CallChecker::try_on_device(const Invocation& invocation) {
  publish_call(protocol::Side::device, number_);
  return target_.runtime.attempt(
      [&] { executor_.run(invocation, nullptr, device_of(invocation), target_.has_storage); });
}

void CallChecker::begin(int64_t number) {
  number_ = number;
  publish_call(protocol::Side::cpu, number_);
}

CallOutcome CallChecker::check(const Invocation& invocation, bool uses_device) {
  if (!std::ranges::all_of(invocation.earlier,
                           [&](const Call& call) { return on_cpu({.call = call}).has_value(); })) {
    return {.reason = "the CPU raises for an earlier call"};
  }
  if (!invocation.leaves.empty() && policy_.ambiguous == "empty_windows" &&
      is_ambiguous(policy_.ambiguous, invocation.call)) {
    return {.reason = "the CPU would write the gradient of an empty window outside the input"};
  }
  const at::Tensor state = policy_.random.empty() ? at::Tensor() : cpu_generator_state();
  const std::optional<Observation> cpu = on_cpu(invocation);
  if (!cpu && lacks_oracle() && !invocation.call.raises && uses_device) {
    if (const std::optional<Raised> raised = try_on_device(invocation)) {
      return judge_exception(invocation, *raised);
    }
  }
  if (cpu.has_value() == invocation.call.raises || (!cpu && !is_promised(cpu_error_))) {
    return {.reason = cpu ? "the CPU accepts the call" : "the CPU raises: " + one_line(cpu_error_)};
  }
  const bool is_random = state.defined() && !same_bits(state, cpu_generator_state());
  if (is_random && !invocation.leaves.empty()) {
    return {.reason = "the gradients depend on the random numbers", .is_runnable = true};
  }
  if (const std::optional<std::string> reason = cpu ? why_not_comparable(invocation, *cpu) : std::nullopt) {
    return {.reason = *reason};
  }
  CallOutcome outcome{.kind = Kind::right};
  if (const std::optional<std::string> dtype =
          uses_device ? unsupported_dtype(invocation, cpu) : std::nullopt) {
    outcome = {.kind = Kind::unsupported,
               .reason = "the device does not support " + *dtype,
               .refused_as = kOtherDtypeKind};
  } else if (uses_device && invocation.call.raises) {
    outcome = judge_refusal(invocation);
  } else if (uses_device) {
    Observation found;
    const std::optional<Raised> raised =
        target_.runtime.attempt([&] { found = on_device(invocation, &*cpu); });
    std::vector<std::string> copies = OperatorWatch::copies();
    outcome = raised ? judge_exception(invocation, *raised) : judge(invocation, *cpu, found, is_random);
    if (raised && outcome.kind == Kind::wrong && !outcome.poisons) {
      outcome = judge_wider_statistics(invocation, *cpu).value_or(outcome);
    }
    outcome.finding.period_start = found.period_start;
    outcome.finding.copies = std::move(copies);
  }
  for (size_t index = 0; cpu && index < cpu->results.size(); ++index) {
    // Each further result of a list costs as much as many elements.
    outcome.result_elements +=
        (index > 3 ? 256 : 0) + (cpu->results[index].value.defined() ? cpu->results[index].value.numel() : 0);
  }
  return outcome;
}

CallOutcome CallChecker::check_observed(const Invocation& invocation,
                                        const std::function<void(Observation&)>& observe,
                                        std::set<Product> products) {
  const at::Tensor state = policy_.random.empty() ? at::Tensor() : cpu_generator_state();
  const std::optional<Observation> cpu = on_cpu(invocation);
  if (const std::optional<std::string> reason =
          cpu ? why_not_comparable(invocation, *cpu) : "the CPU raises: " + one_line(cpu_error_)) {
    return {.reason = *reason};
  }
  const bool is_random = state.defined() && !same_bits(state, cpu_generator_state());
  Observation found = *cpu;
  observe(found);
  const CallOutcome outcome = judge_results(
      invocation, *cpu, found,
      {.policy = policy_, .vendor = vendor_, .has_storage = target_.has_storage, .judges_values = !is_random},
      std::move(products));
  const std::optional<Finding> finding =
      is_random && outcome.kind == Kind::right
          ? check_support({.call = invocation.call, .policy = policy_}, found)
          : std::nullopt;
  return finding ? wrong(*finding) : outcome;
}

std::optional<std::string> CallChecker::why_not_comparable(const Invocation& invocation,
                                                           const Observation& cpu) {
  if (wrote_to_broadcast(invocation.call, cpu)) {
    return "the CPU writes to a broadcast input";
  }
  if (std::optional<std::string> reason = why_cpu_is_no_oracle(invocation, cpu)) {
    return reason;
  }
  if (policy_.ambiguous == "bool_power" && std::ranges::any_of(cpu.results, [](const auto& result) {
        return result.value.defined() && result.value.scalar_type() == at::kBool;
      })) {
    return "PyTorch does not define the dtype of a power of two bools";
  }
  if (invocation.repeats > 1 && cpu.has_changed_inputs()) {
    return "a call that changes its inputs cannot be repeated";
  }
  const std::optional<Tiling>& tiling = invocation.tiling;
  if (tiling && !cpu_tiles(invocation, cpu, (3 * tiling->period) + (tiling->length % tiling->period))) {
    return "its results depend on the length";
  }
  return std::nullopt;
}

CallOutcome CallChecker::judge_refusal(const Invocation& invocation) {
  const std::optional<Raised> raised = target_.runtime.attempt([&] {
    on_device(invocation);
    // An error may come late.
    if (target_.can_synchronize) {
      device_under_test().guard().synchronizeDevice(target_.device.index());
    }
  });
  if (raised && operator_without_kernel(*raised)) {
    return judge_exception(invocation, *raised);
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
    cpu_reads_undefined_memory(invocation, terms);
  }
}

std::optional<CallOutcome> CallChecker::judge_wider_statistics(const Invocation& invocation,
                                                               const Observation& cpu) {
  Invocation wider = invocation;
  bool differs = false;
  for (const Slot& slot : invocation.call.slots()) {
    const at::Tensor out = invocation.call.tensor(slot);
    const size_t result = cpu.results.size() + slot.argument - invocation.call.arguments.size();
    if (invocation.call.parameter(slot.argument).is_out() && at::isReducedFloatingType(out.scalar_type()) &&
        (policy_.statistics.contains(result) || policy_.unspecified.contains(result))) {
      wider.call.replace(slot, out.to(at::kFloat));
      differs = true;
    }
  }
  Observation found;
  if (!differs || target_.runtime.attempt([&] { found = on_device(wider); })) {
    return std::nullopt;
  }
  const ResultCheck::Terms terms{.policy = policy_,
                                 .vendor = vendor_,
                                 .judges_values = !is_ambiguous(policy_.ambiguous, invocation.call)};
  const std::optional<Finding> finding = ResultCheck(invocation, cpu, terms, rerun_).check_results(found);
  return finding ? wrong(*finding) : CallOutcome{.kind = Kind::right};
}

CallOutcome CallChecker::judge_results(const Invocation& invocation, const Observation& cpu,
                                       const Observation& found, ResultCheck::Terms terms,
                                       std::set<Product> products) {
  const auto compare = [&] {
    ResultCheck check(invocation, cpu, terms, rerun_);
    const std::optional<Finding> finding = check.check(found, device_of(invocation));
    checks_ += check.checks();
    tolerance_used_ = finding ? tolerance_used_ : std::max(tolerance_used_, check.tolerance_used());
    return finding ? wrong(*finding) : CallOutcome{.kind = check.waived() ? Kind::waived : Kind::right};
  };
  DeviceArithmetic& arithmetic = target_.arithmetic;
  products.merge(twin_ && twin_->op ? products_of(twin_->op->schema().name()) : std::set<Product>());
  terms.product_bits = arithmetic.declared_bits(products);
  if (invocation.call.named(policy_.approximates_with) == true) {
    terms.product_bits = std::min(terms.product_bits, precision_of(at::kHalf).format.fraction_bits);
  }
  CallOutcome outcome = compare();
  if (outcome.kind != Kind::wrong) {
    return outcome;
  }
  if (is_ambiguous(policy_.ambiguous, invocation.call) ||
      (lacks_oracle() && differs_each_time(invocation, cpu, terms))) {
    terms.judges_values = false;
    outcome = invocation.leaves.empty() ? compare() : CallOutcome{.kind = Kind::right};
  }
  publish_call(protocol::Side::device, number_);
  if (const int bits = outcome.kind == Kind::wrong ? arithmetic.measured_bits(products) : kFullPrecision;
      bits < terms.product_bits) {
    terms.product_bits = bits;
    outcome = compare();
    outcome = outcome.kind == Kind::wrong ? outcome
                                          : CallOutcome{.kind = Kind::waived, .reason = kUndeclaredPrecision};
  }
  if (outcome.kind != Kind::wrong) {
    return outcome;
  }
  const auto is_subnormal = [&](const Slot& slot) { return has_subnormals(invocation.call.tensor(slot)); };
  if (!policy_.is_view && std::ranges::any_of(invocation.call.slots(), is_subnormal) &&
      (arithmetic.declared().flushes_subnormals || arithmetic.flushes_subnormals().value_or(false))) {
    return {.reason = "an input is subnormal, and the device flushes such numbers"};
  }
  if (invocation.largest() > most_doubted_) {
    return outcome;
  }
  if (cpu_contradicts_itself(invocation, cpu, terms)) {
    return {.reason = "the CPU's result depends on the layout, the form or the length"};
  }
  return cpu_reads_undefined_memory(invocation, terms)
             ? CallOutcome{.reason = "the CPU reads outside its inputs, or memory that it has not written"}
             : outcome;
}

CallOutcome CallChecker::judge(const Invocation& invocation, const Observation& cpu, const Observation& found,
                               bool is_random) {
  std::optional<Finding> finding = check_current_device();
  if (finding) {
    return wrong(*finding);
  }
  const bool is_own_call = invocation.call.op == op_ && invocation.leaves.empty();
  route_ = is_own_call ? std::max(route_, watch_.route()) : route_;
  CallOutcome outcome = judge_results(invocation, cpu, found,
                                      {.policy = policy_,
                                       .vendor = vendor_,
                                       .has_storage = target_.has_storage,
                                       .judges_values = !is_random && !invocation.judges_only_nan},
                                      OperatorWatch::products());
  if (outcome.kind != Kind::right && outcome.kind != Kind::waived) {
    return outcome;
  }
  if (is_random) {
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
      return judge_exception(invocation, *raised);
    }
  }
  if (invocation.judges_only_nan && !is_random && !is_ambiguous(policy_.ambiguous, invocation.call)) {
    finding = check_nan_shows(invocation.call, cpu, found, policy_);
  }
  if (!finding && found.leaked_bytes > 0) {
    finding = {{Check::leak},
               {.expected = "a call keeps no memory once its results are gone",
                .found = c10::str("each of ", invocation.repeats, " calls kept ", found.leaked_bytes,
                                  " more bytes")}};
  }
  if (!finding && is_own_call) {
    finding = check_route();
  }
  return finding ? wrong(*finding) : outcome;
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

}  // namespace conform
