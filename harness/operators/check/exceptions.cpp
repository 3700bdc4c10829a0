// Tells a call that the device does not support from one that it gets wrong.

#include <ATen/native/CPUFallback.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <list>

#include "harness/base/text.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/device/device.h"
#include "harness/device/refusals.h"
#include "harness/device/unsupported.h"
#include "harness/numerics/dtypes.h"
#include "harness/numerics/transfer.h"
#include "harness/operators/check/call_checker.h"
#include "harness/operators/generate/transforms.h"
#include "harness/protocol/step_page.h"
#include "harness/results/error_words.h"
#include "harness/results/findings.h"

namespace conform {
namespace {

constexpr int64_t kLeastThatMayNotFit = int64_t{1} << 20;
constexpr size_t kMostMissing = 32;

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  at::native::cpu_fallback(op, stack);
}

}  // namespace

std::set<std::string> CallChecker::missing_operators(const Invocation& invocation) {
  std::set<std::string> missing;
  std::list<torch::Library> stand_ins;
  // A refusal in the backend's own words is named by the operator that it unwound.
  const at::RecordFunctionGuard listening;
  while (missing.size() < kMostMissing) {
    const std::optional<Raised> raised = try_on_device(invocation);
    const std::optional<std::string> name = raised ? missing_operator(*raised) : std::nullopt;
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

CallOutcome CallChecker::judge_exception(const Invocation& invocation, const Raised& raised) {
  const std::optional<std::string> missing = missing_operator(raised);
  CallOutcome failure{
      .kind = CallOutcome::Kind::wrong,
      .finding = {{Check::exception},
                  {.expected = "no exception", .found = head(raised.text(), 2000), .stack = raised.stack}}};
  // Whatever it says, an error that the device does not survive is no refusal.
  failure.poisons = is_poisoned();
  if (failure.poisons) {
    failure.finding.evidence.hint = "the device no longer works after this error";
    return failure;
  }
  if (missing) {
    return {.kind = CallOutcome::Kind::unsupported, .reason = "the backend does not implement " + *missing};
  }
  const auto says = [&](const std::string& words) { return raised.message.find(words) != std::string::npos; };
  // Fused kernels have no second derivative on any device.
  const bool is_excused = std::ranges::any_of(policy_.excuses, says) ||
                          (invocation.second_derivatives && (says("derivative") || says("differentiab"))) ||
                          (raised.type == "OutOfMemoryError" && invocation.largest() > kLeastThatMayNotFit);
  const char* refused_as = watch_.wanted_other_dtype() ? kOtherDtypeKind
                           : is_excused                ? kExcusedKind
                                                       : nullptr;
  // The first is how AT_DISPATCH turns down a dtype, and the second how a custom_op turns down a gradient.
  if (says("\" not implemented for '") || says("no autograd formula was registered") ||
      refused_as != nullptr) {
    return {
        .kind = CallOutcome::Kind::unsupported, .reason = one_line(raised.message), .refused_as = refused_as};
  }
  if (is_cpu_kernels_error(invocation, raised)) {
    return {.kind = CallOutcome::Kind::unsupported,
            .reason = "it falls back, and the CPU raises: " + one_line(raised.message)};
  }
  if (refuses_dtype(invocation, raised)) {
    Refusals::note_use();
    return {.kind = CallOutcome::Kind::unsupported, .reason = one_line(raised.message)};
  }
  return failure;
}

bool CallChecker::is_cpu_kernels_error(const Invocation& invocation, const Raised& raised) {
  if (twin() == nullptr || watch_.route() != Route::fallback) {
    return false;
  }
  begin(number_);
  const std::optional<Raised> own =
      target_.runtime.attempt([&] { executor_.run(invocation, nullptr, c10::kCPU, true); });
  return own && own->message == raised.message;
}

bool CallChecker::refuses_dtype(const Invocation& invocation, const Raised& raised) {
  if ((raised.type != "RuntimeError" && raised.type != "TypeError") || sounds_like_driver_error(raised)) {
    return false;
  }
  const at::ScalarType own = invocation.retyped.value_or(dtype_);
  const bool is_refused_whole = own != at::kFloat && refuses_every_sample_as(own);
  if (!is_refused_whole && !sounds_like_refusal(raised.message)) {
    return false;
  }
  // The control: the same call in float32. Integers are usually indices, unless they are the case's data.
  bool differs = false;
  Invocation control = invocation;
  control.call = map_buffers(invocation.call, [&](const at::Tensor& buffer) {
    const at::ScalarType dtype = buffer.scalar_type();
    const bool is_cast =
        dtype != at::kFloat && !at::isComplexType(dtype) && (dtype == own || at::isFloatingType(dtype));
    differs = differs || is_cast;
    return is_cast ? buffer.to(at::kFloat) : buffer;
  });
  if (!differs || !on_cpu(control)) {
    return is_refused_whole;
  }
  const std::optional<Raised> again = try_on_device(control);
  return !again || (again->message != raised.message && is_refused_whole);
}

bool CallChecker::refuses_every_sample_as(at::ScalarType dtype) {
  const auto [entry, is_new] = refuses_every_sample_.try_emplace(dtype);
  if (is_new) {
    entry->second = !samples_.empty() && std::ranges::all_of(samples_, [&](Call call) {
      // An empty call may return before it looks at the dtype.
      const auto is_empty = [&](const Slot& slot) { return call.tensor(slot).numel() == 0; };
      return std::ranges::any_of(call.slots(), is_empty) ||
             (dtype != dtype_ && !retype(call, dtype_, dtype, policy_)) || !on_cpu({.call = call}) ||
             try_on_device({.call = call});
    });
  }
  return entry->second;
}

bool CallChecker::holds(at::ScalarType dtype) {
  if (std::ranges::count(sample_sets(), dtype_name(dtype)) > 0) {
    return target_.dtypes.contains(dtype);
  }
  const auto [entry, is_new] = other_dtypes_.try_emplace(dtype);
  if (is_new) {
    publish_call(protocol::Side::device, number_);
    target_.runtime.attempt([&, &held = entry->second] {
      const at::Tensor uploaded = upload(at::empty({8}, dtype), target_.device);
      download(uploaded);
      held = uploaded.scalar_type() == dtype;
    });
  }
  return entry->second;
}

std::optional<std::string> CallChecker::unsupported_dtype(const Invocation& invocation,
                                                          const std::optional<Observation>& cpu) {
  std::vector<at::ScalarType> wanted;
  for (const Slot& slot : invocation.call.slots()) {
    wanted.push_back(invocation.call.tensor(slot).scalar_type());
  }
  for (size_t index = 0; cpu && index < cpu->results.size(); ++index) {
    if (cpu->results[index].device && !policy_.unspecified.contains(index)) {
      wanted.push_back(cpu->results[index].value.scalar_type());
    }
  }
  const auto lacking = std::ranges::find_if(wanted, [&](at::ScalarType dtype) { return !holds(dtype); });
  return lacking == wanted.end() ? std::nullopt : std::optional(dtype_name(*lacking));
}

}  // namespace conform
