#include "harness/shadow/live_checker.h"

#include <ATen/ops/empty.h>
#include <c10/util/ScopeExit.h>
#include <c10/util/hash.h>

#include "harness/base/text.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/device/operator_watch.h"
#include "harness/device/unsupported.h"
#include "harness/numerics/dtypes.h"
#include "harness/numerics/transfer.h"
#include "harness/operators/operator_case.h"
#include "harness/operators/reproduce/script.h"
#include "harness/protocol/step_page.h"
#include "harness/shadow/fallback_meter.h"
#include "harness/shadow/host_call.h"

namespace conform {
namespace {

using Kind = CallOutcome::Kind;

// Each may take a minute of the program's time.
constexpr size_t kMostShrunk = 8;

/// Calls of one kind come to the same kernels.
size_t kind_hash(const Invocation& invocation) {
  size_t hash = c10::get_hash(invocation.call.op.schema().name(), invocation.call.op.schema().overload_name(),
                              invocation.leaves.size());
  for (const c10::IValue& value : invocation.call.arguments) {
    hash = c10::hash_combine(hash, value.isBool()   ? 2 + static_cast<size_t>(value.toBool())
                                   : value.isNone() ? 1
                                                    : 0);
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      hash = c10::hash_combine(
          hash, c10::get_hash(tensor.dim(), static_cast<int>(tensor.scalar_type()), tensor.is_contiguous()));
    });
  }
  return hash;
}

/// A report must not hold the program's values.
void remove_values(Result& result) {
  const auto cut_at = [](std::string& text, std::string_view words) {
    text.resize(std::min(text.size(), text.find(words)));
  };
  cut_at(result.evidence.first, " expected ");
  cut_at(result.evidence.found, ", such as ");
  cut_at(result.message, ", such as ");
}

}  // namespace

LiveChecker::LiveChecker(Backend& backend, const Arithmetic& declared, KnownOperators& operators,
                         Storages& storages, ShadowLog& log)
    : backend_(backend),
      operators_(operators),
      storages_(storages),
      log_(log),
      arithmetic_(backend.runtime(), backend.first_device(), declared),
      target_{.runtime = backend.runtime(),
              .arithmetic = arithmetic_,
              .device = backend.first_device(),
              .has_autograd = true,
              .is_healthy = [&backend] { return backend.is_healthy(); }} {}

const Target& LiveChecker::whole_target() {
  if (!target_.dtypes.empty()) {
    return target_;
  }
  publish_call(protocol::Side::device, 0);
  target_.dtypes.insert(at::kFloat);
  for (const std::string& name : sample_sets()) {
    target_.runtime.attempt([&] {
      const at::ScalarType dtype = name == kInvalidSampleSet ? at::kFloat : dtype_named(name);
      const at::Tensor uploaded = upload(at::empty({8}, dtype), target_.device);
      target_.has_storage = uploaded.has_storage();
      target_.dtypes.insert(download(uploaded).scalar_type());
    });
  }
  return target_;
}

ShadowLog::Operator& LiveChecker::entry_for(const LiveCall& call) {
  return log_.operator_named(call.known.name, call.has_kernel ? Route::native : Route::composite);
}

std::optional<Invocation> LiveChecker::begin(LiveCall& call) {
  // A view changes nothing, so it can wait.
  if (call.known.is_view) {
    return std::nullopt;
  }
  const OperatorRules& rules = rules_for(call);
  if (!rules.left_out_because.empty()) {
    note_unchecked(call, rules.left_out_because);
    return std::nullopt;
  }
  if (rules.parameters.twin.empty() && !call.op.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU)) {
    note_unchecked(call, "the CPU has no kernel for it, and no case file names a twin");
    return std::nullopt;
  }
  Invocation invocation = invocation_of(call, rules.policy, &storages_, target_.device);
  if (call.on_device) {
    return invocation;
  }
  if (device_under_test().guard().getDevice().index() != target_.device.index() &&
      target_.device.index() > 0) {
    device_under_test().guard().setDevice(target_.device);
  }
  count(call, invocation, judge_with_cache(call, invocation));
  check_gradients(call, std::move(invocation));
  return std::nullopt;
}

void LiveChecker::end(LiveCall& call, std::optional<Invocation> invocation) {
  if (call.known.is_view) {
    bool is_same = false;
    target_.runtime.attempt(
        [&] { is_same = makes_same_views(call, call.on_device ? c10::kCPU : target_.device); });
    if (is_same) {
      count(call, {.call = {.op = call.op}}, {.kind = Kind::right});
      return;
    }
    invocation = invocation_of(call, rules_for(call).policy, nullptr, target_.device);
  }
  if (invocation) {
    count(call, *invocation, judge_with_cache(call, *invocation));
    check_gradients(call, std::move(*invocation));
  }
}

void LiveChecker::explain_exception(LiveCall& call, std::optional<Invocation> invocation) {
  if (!invocation && call.known.is_view) {
    invocation = invocation_of(call, rules_for(call).policy, nullptr, target_.device);
  }
  if (!invocation) {
    return;
  }
  CallOutcome outcome = judge(call, *invocation, /*is_observed=*/false);
  if (outcome.kind == Kind::right || outcome.kind == Kind::waived) {
    outcome = {.reason = "it raised in the program, and not when it was made again"};
  }
  count(call, *invocation, outcome);
}

CallOutcome LiveChecker::judge(LiveCall& call, const Invocation& invocation, bool is_observed) {
  const OperatorRules& rules = rules_for(call);
  if (call.on_device) {
    target_.device = device_under_test().guard().getDevice();
  }
  const OperatorWatch watch;
  CallChecker checker(whole_target(), call.op, rules.policy, rules.parameters, rules.tolerance);
  const ShadowLog::Operator& entry = entry_for(call);
  if (entry.counts.uses > 0 || call.on_device) {
    checker.skip_sampling();
  }
  if (!entry.result.findings.empty()) {
    checker.trust_cpu_in_large_calls();
  }
  if (is_observed) {
    const auto observe = [&](Observation& observation) {
      publish_call(protocol::Side::device, 0);
      observe_live(call, invocation, observation);
      // The program chooses where its results go.
      for (size_t index = 0; index < observation.results.size(); ++index) {
        std::optional<c10::Device>& device = observation.results[index].device;
        device = device && !rules.policy.host_results.contains(index) ? target_.device : device;
      }
      publish_call(protocol::Side::cpu, 0);
    };
    return checker.check_observed(invocation, observe, call.products);
  }
  const c10::AutoGradMode with_gradients(true);
  FallbackMeter::follow(call.on_device || !invocation.leaves.empty() ? nullptr : &call);
  const auto unfollow = c10::make_scope_exit([] { FallbackMeter::follow(nullptr); });
  CallOutcome outcome = checker.check(invocation);
  FallbackMeter::follow(nullptr);
  is_poisoned_ = is_poisoned_ || outcome.poisons;
  missing_.clear();
  // A gradient that cannot be judged, as of dropout, needs its kernels all the same.
  if ((outcome.kind == Kind::unsupported || (outcome.is_runnable && !call.on_device)) &&
      known_refused_.insert(kind_hash(invocation)).second) {
    missing_ = checker.missing_operators(invocation);
    if (missing_.empty() && outcome.kind == Kind::unsupported) {
      missing_.insert(one_line(outcome.reason, 100));
    }
    outcome.kind = missing_.empty() ? outcome.kind : Kind::unsupported;
  }
  return outcome;
}

CallOutcome LiveChecker::judge_with_cache(LiveCall& call, Invocation& invocation) {
  const CallOutcome outcome = judge(call, invocation, call.on_device);
  return outcome.kind == Kind::wrong && !outcome.poisons && refresh_cached(call, invocation, storages_)
             ? judge(call, invocation, call.on_device)
             : outcome;
}

void LiveChecker::check_gradients(LiveCall& call, Invocation invocation) {
  const ShadowLog::Operator& entry = entry_for(call);
  if (!call.needs_gradients || !call.has_own_backward || is_poisoned_ ||
      (!entry.result.findings.empty() && entry.result.op.check != Check::gradient)) {
    return;
  }
  const std::vector<Slot> slots = invocation.call.slots();
  for (size_t index = 0; index < slots.size(); ++index) {
    if (call.tensor(slots[index]).requires_grad() && !invocation.call.is_written(slots[index].argument)) {
      invocation.leaves.push_back(index);
    }
  }
  if (invocation.leaves.empty()) {
    return;
  }
  const CallOutcome outcome = judge(call, invocation, /*is_observed=*/false);
  if (outcome.kind == Kind::wrong || (outcome.kind == Kind::unsupported && !call.on_device)) {
    count(call, invocation, outcome);
  }
}

void LiveChecker::count(const LiveCall& call, const Invocation& invocation, const CallOutcome& outcome) {
  if (outcome.kind == Kind::inapplicable || (outcome.kind == Kind::wrong && call.is_in_own_backward)) {
    note_unchecked(call, outcome.reason);
    return;
  }
  ShadowLog::Operator& entry = entry_for(call);
  Result& result = entry.result;
  // The gradients belong to a use that has been counted.
  const int64_t uses = invocation.leaves.empty() ? 1 : 0;
  entry.counts.uses += uses;
  if (outcome.kind == Kind::unsupported) {
    ++entry.counts.refused;
    for (const std::string& name : missing_) {
      result.op.workload.front().missing[name];
    }
    if (!missing_.empty()) {
      log_.save(entry);
    }
    return;
  }
  entry.counts.checked += uses;
  entry.counts.computing += call.computes ? uses : 0;
  entry.counts.fell_back += call.fell_back ? uses : 0;
  if (outcome.kind == Kind::wrong) {
    note_wrong(call, &invocation, outcome.finding);
  } else if (outcome.kind == Kind::waived && !result.waived && result.findings.empty()) {
    result.waived = true;
    result.message = outcome.reason.empty() ? rules_for(call).tolerance->waiver() : outcome.reason;
    log_.save(entry);
  }
}

void LiveChecker::note_unchecked(const LiveCall& call, const std::string& reason) {
  // The gradients of the forward call have been checked in its place.
  if (call.is_in_own_backward) {
    return;
  }
  ShadowLog::Operator& entry = entry_for(call);
  ++entry.counts.uses;
  if (entry.result.message.empty()) {
    entry.result.message = one_line(reason);
    log_.save(entry);
  }
}

void LiveChecker::note_raised(const LiveCall& call, const Raised& raised) {
  publish_call(protocol::Side::device, 0);
  is_poisoned_ = !backend_.is_healthy();
  if (!is_poisoned_ &&
      (says_unimplemented(raised) || raised.type == "OutOfMemoryError" || raised.type == "MemoryError")) {
    note_unchecked(call, "its tensors could not be copied: " + raised.message);
    return;
  }
  ShadowLog::Operator& entry = entry_for(call);
  ++entry.counts.uses;
  ++entry.counts.checked;
  note_wrong(
      call, nullptr,
      {{Check::exception},
       {.expected = "no exception",
        .found = head(raised.text(), 2000),
        .hint = "it came when the call's tensors were copied, and may be of work that had not finished",
        .stack = raised.stack}});
}

void LiveChecker::note_missing(const std::string& name) {
  ShadowLog::Operator& entry = log_.operator_named(name, Route::none);
  ++entry.counts.uses;
  ++entry.counts.refused;
  entry.result.op.workload.front().missing[name];
  log_.save(entry);
}

void LiveChecker::note_wrong(const LiveCall& call, const Invocation* invocation, const Finding& finding) {
  ShadowLog::Operator& entry = entry_for(call);
  Result& result = entry.result;
  const std::string& key = name_of(finding.claim.check);
  const size_t number = std::ranges::find(result.findings, key, &CaseFinding::key) - result.findings.begin();
  ++entry.counts.wrong.at(std::min(number, protocol::ShadowPage::kMostFindings - 1));
  if (number < result.findings.size() || number == protocol::ShadowPage::kMostFindings) {
    return;
  }
  const auto enter = [&](Result report) {
    remove_values(report);
    result.findings.resize(number + 1);
    result.findings.back() = {
        .key = key, .message = report.message, .script = number > 0 ? report.op.script : ""};
    if (number == 0) {
      result.message = report.message;
      result.evidence = report.evidence;
      result.op.script = report.op.script;
      result.op.through = report.op.through;
      result.op.variant = report.op.variant;
      result.op.trigger = report.op.trigger;
    }
    log_.save(entry);
  };
  if (number == 0) {
    result.outcome = Outcome::fail;
    result.waived = false;
    result.op.check = finding.claim.check;
    WorkloadFacts& facts = result.op.workload.front();
    facts.position = call.position;
    facts.module = call.site.module;
    facts.source = call.site.source;
    facts.step = call.site.step;
    facts.backward = call.site.backward || finding.claim.check == Check::gradient;
    facts.call = invocation == nullptr ? "" : describe_call(invocation->call);
    facts.inputs = invocation == nullptr ? "" : describe_ranges(invocation->call);
  }
  // First as it is, since a smaller call may crash.
  Result report{.message = one_line(finding.evidence.found), .evidence = finding.evidence};
  enter(report);
  if (invocation == nullptr || is_poisoned_ || ++findings_ > kMostShrunk) {
    return;
  }
  std::string data;
  if (std::optional<Result> shrunk = reproduce(call, *invocation, data)) {
    log_.save_script_data(entry, number, data);
    enter(std::move(*shrunk));
  } else {
    report.message += "; it has no script, since the call was right when it was made again";
    report.evidence.hint = "look at what earlier calls left behind, at races, and at the copies to the host";
    enter(report);
  }
}

std::optional<Result> LiveChecker::reproduce(const LiveCall& call, const Invocation& invocation,
                                             std::string& data) {
  const OperatorRules& rules = rules_for(call);
  Sample sample{.call = invocation.call};
  // A cached input has lost its offset.
  for (const Slot& slot : sample.call.slots()) {
    if (invocation.find_read_only(sample.call.tensor(slot)) != nullptr) {
      sample.call.replace(slot, host_copy(call.tensor(slot)));
    }
  }
  const OperatorRequest request{.parameters = rules.parameters,
                                .target = whole_target(),
                                .tolerance = rules.tolerance,
                                .script_data = &data};
  const c10::AutoGradMode with_gradients(true);
  const OperatorWatch watch;
  OperatorCase current(request, call.op);
  current.checker.trust_cpu_in_large_calls();
  Result result;
  try {
    current.attempt(
        sample, invocation.leaves.empty()
                    ? Transforms()
                    : Transforms{{Factor::gradients, name_of(LayoutKind::contiguous), invocation.leaves}});
    result = current.conclude({}, {});
  } catch (OperatorCase::Stopped& stopped) {
    is_poisoned_ = true;
    result = stopped.result.value_or(Result());
  }
  return result.outcome == Outcome::fail ? std::optional(result) : std::nullopt;
}

}  // namespace conform
