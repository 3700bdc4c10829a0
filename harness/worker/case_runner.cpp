#include "harness/worker/case_runner.h"

#include <ATen/CPUGeneratorImpl.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/fingerprint.h"
#include "harness/base/text.h"
#include "harness/device/operator_watch.h"
#include "harness/device/oracle.h"
#include "harness/device/unsupported.h"
#include "harness/operators/reproduce/case_trace.h"
#include "harness/probe/probe.h"
#include "harness/protocol/step_page.h"
#include "harness/results/error_words.h"

namespace conform {
namespace {

/// Makes the case's device current, and afterwards undoes what the probe left changed.
class DeviceState {
 public:
  DeviceState(const Probe& probe, bool two_devices) : guard_(probe.guard()) {
    std::vector<c10::Device> devices = probe.devices();
    devices.resize(two_devices ? 2 : 1, devices.front());
    first_ = devices.front();
    for (const c10::Device& device : devices) {
      streams_.push_back(guard_.getStream(device));
    }
    make_current(probe.text("current", "first") == "second" ? devices.at(1) : first_);
  }

  /// False when the backend would not go back.
  bool restore() const noexcept {
    try {
      for (const c10::Stream& stream : streams_) {
        if (guard_.getStream(stream.device()) != stream) {
          guard_.exchangeStream(stream);
        }
      }
      make_current(first_);
      return true;
    } catch (...) {
      return false;
    }
  }

 private:
  void make_current(c10::Device device) const {
    if (!same_device(guard_.getDevice(), device)) {
      guard_.setDevice(device);
    }
  }

  const c10::impl::DeviceGuardImplInterface& guard_;
  c10::Device first_ = c10::kCPU;
  std::vector<c10::Stream> streams_;
};

/// The dispatcher follows its "no kernel" error with pages of registrations.
std::string without_registrations(const std::string& text) {
  return text.substr(0, std::min(text.find(" This could be because the operator"), size_t{4000}));
}

void judge_exception(Runtime& runtime, Result& result) {
  try {
    throw;
  } catch (const HarnessError& error) {
    result.outcome = Outcome::error;
    result.message = error.what();
  } catch (const LoadError& error) {
    result.outcome = Outcome::fail;
    result.message = result.evidence.found = std::string("the backend did not load: ") + error.what();
    result.evidence.stack = error.stack;
  } catch (...) {
    const Raised raised = runtime.current_exception();
    if (const std::optional<std::string> name = missing_operator(raised)) {
      result.outcome = Outcome::unsupported;
      result.message = "the backend does not implement " + *name;
      return;
    }
    result.outcome = Outcome::fail;
    result.evidence.expected = "no exception";
    result.evidence.found = without_registrations(raised.text());
    result.evidence.stack = raised.stack;
    result.message = one_line(result.evidence.found);
  }
}

void block_if_oracle_was_used(const Oracle& oracle, Result& result) {
  const std::set<std::string> called = OperatorWatch::called();
  const auto replaced = std::ranges::find_first_of(oracle.replaced_kernels(), called);
  if (replaced != oracle.replaced_kernels().end() &&
      (result.outcome == Outcome::pass || result.outcome == Outcome::fail)) {
    result = {.id = result.id,
              .outcome = Outcome::blocked,
              .message = "it calls " + *replaced + ", whose CPU kernel the backend has replaced",
              .cause = std::string(kOracleCase)};
  }
}

}  // namespace

Result CaseRunner::run(const protocol::RunCase& request) {
  Result result;
  result.id = request.id;
  CaseContext context = {.backend = backend_,
                         .parameters = request.parameters,
                         .tolerances = configuration_.tolerances,
                         .arithmetic = arithmetic_,
                         .capabilities = request.capabilities,
                         .checks_capability = request.provides,
                         .seed = fnv1a(request.id, configuration_.seed),
                         .scratch = scratch_,
                         .search = request.search};
  at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(context.seed);

  std::optional<CaseTrace> trace;
  // A random program writes its own script, which also has its streams and frees.
  if (request.traces && !request.id.starts_with("programs.")) {
    context.on_difference = std::bind_front(&CaseTrace::note_difference, &trace.emplace());
  }
  Probe probe(context);
  std::optional<DeviceState> state;
  const bool has_other_kernels =
      backend_.oracle() != nullptr && !backend_.oracle()->replaced_kernels().empty();
  const OperatorWatch watch(/*notes_calls=*/!context.tolerances.empty() || has_other_kernels);
  try {
    if (backend_.is_initialized()) {
      probe.step("making the device current");
      const auto multi_device = context.capabilities.find("multi_device");
      state.emplace(probe, multi_device != context.capabilities.end() && multi_device->second);
    }
    probe.step("");
    if (request.python_file.empty()) {
      find_probe(request.probe)(probe);
    } else {
      backend_.runtime().run_python_probe(request.python_file, request.probe, probe);
    }
    if (probe.checks() == 0 && !probe.ending()) {
      throw HarnessError("the probe made no check");
    }
    result.outcome = Outcome::pass;
    result.waived = !probe.waiver().empty();
    result.message = probe.waiver();
  } catch (...) {
    judge_exception(backend_.runtime(), result);
  }

  // The probe's own record outranks whatever reached us, so a swallowed failure still fails.
  if (probe.ending()) {
    const std::string id = result.id;
    result = *probe.ending();
    result.id = id;
  } else if (result.outcome == Outcome::fail || result.outcome == Outcome::error) {
    result.evidence.step = probe.current_step();
  }
  if (result.outcome == Outcome::fail && result.op.name.empty()) {
    result.op.through = OperatorWatch::called_on_device();
    // A copy case checks each copy at once. Any other may check what one wrote much later.
    result.copies = OperatorWatch::copies(/*since_check=*/request.id.starts_with("copy."));
    result.op.script = trace ? trace->script(has_raised(result)) : result.op.script;
  }
  result.checks = probe.checks();
  result.own_refusal = Refusals::take_use();
  if (has_other_kernels && request.id != kOracleCase) {
    block_if_oracle_was_used(*backend_.oracle(), result);
  }

  publish_step("restoring the current device and streams");
  if (state && !state->restore() && result.outcome == Outcome::pass) {
    result.outcome = Outcome::fail;
    result.message = result.evidence.found = "the guard raised while the device and streams were restored";
  }
  return result;
}

}  // namespace conform
