#include "harness/shadow/shadow.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ThreadLocalState.h>
#include <c10/util/ScopeExit.h>
#include <unistd.h>

#include <thread>

#include "harness/base/errors.h"
#include "harness/base/json_input.h"
#include "harness/base/text.h"
#include "harness/device/refusals.h"
#include "harness/device/torch_compat.h"
#include "harness/device/unsupported.h"
#include "harness/operators/execute/kernel_facts.h"
#include "harness/protocol/step_page.h"
#include "harness/shadow/backward_sites.h"
#include "harness/shadow/call_filter.h"
#include "harness/shadow/drift.h"
#include "harness/shadow/fallback_meter.h"
#include "harness/shadow/live_checker.h"

namespace conform {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kSummaryInterval{250};

/// The checks exclude this key, which nothing uses. Autograd's threads inherit that, and so know our calls.
constexpr c10::DispatchKey kMarkOfChecks = c10::DispatchKey::TESTING_ONLY_GenericWrapper;

/// That of a new thread: with no autocast, inference mode, profiler or hooks for saved tensors.
at::ThreadLocalState state_for_checks() {
  std::optional<at::ThreadLocalState> state;
  std::thread([&] {
    const c10::impl::ExcludeDispatchKeyGuard mark(kMarkOfChecks);
    const c10::AutoGradMode no_grad(false);
    const c10::AutoFwGradMode no_tangents(false);
    const at::DisableRecordFunctionGuard quiet;
    state.emplace();
  }).join();
  return std::move(state).value();
}

std::string describe_sizes(const Values& arguments) {
  std::string text;
  for (const c10::IValue& value : arguments) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      if (text.size() < sizeof(protocol::ShadowPage::Text) && !is_python_number(tensor)) {
        text += text.empty() ? "tensors of the sizes [" : ", [";
        for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
          text += (dim == 0 ? "" : ", ") + std::to_string(tensor.size(dim));
        }
        text += "]";
      }
    });
  }
  return text;
}

/// A call between its beginning and its end.
struct OpenCall {
  LiveCall live;
  bool is_ordinary = false;
  std::optional<Invocation> invocation;
  std::optional<Values> copies;
  CallObserver::OnEnd end_metering;
};

class Shadow : public CallObserver::Listener {
 public:
  Shadow(const std::filesystem::path& folder, Interpreter interpreter)
      : interpreter_(std::move(interpreter)),
        settings_(nlohmann::json::parse(read_input(folder / protocol::kShadowSettings))),
        log_(folder),
        backend_(interpreter_.runtime, settings_.worker.backend),
        operators_(settings_),
        runs_on_(settings_.runs_on) {}

  bool start() {
    const bool may_be_checked = !log_.is_claimed_by_other();
    if (may_be_checked) {
      interpreter_.capture_crashes();
      log_.send(protocol::Hello{getpid(), interpreter_.runtime.info()});
    }
    try {
      backend_.load();
      backend_.initialize();
    } catch (const LoadError& error) {
      log_.send(protocol::Failed{error.what(), error.next_step, error.stack, error.library, error.bad_input});
      return false;
    }
    publish_step("");
    if (!may_be_checked) {
      note_other_process();
      return true;
    }
    log_.send(protocol::Loaded{backend_.info()});
    refusals_.emplace(backend_, settings_.worker.refusals);
    checker_.emplace(backend_, settings_.worker.arithmetic, operators_, storages_, log_);
    observer_.emplace(*this, /*with_outputs=*/true);
    return true;
  }

  void stop(const std::optional<Raised>& raised, const std::string& note) {
    observer_.reset();
    const std::optional<std::string> missing = raised ? operator_without_kernel(*raised) : std::nullopt;
    if (is_stopped_ || !checker_ || (!is_claimed_ && !missing) || !log_.claim()) {
      return;
    }
    exclusively([&] {
      explain_exception();
      // The dispatcher raises this before any observer hears of the call.
      if (missing && !has_explained_) {
        checker_->note_missing(*missing);
      }
      if (!note.empty()) {
        log_.send(protocol::ShadowNote{note});
      }
      save_summary(/*is_final=*/true);
      storages_.clear();
      refusals_.reset();
    });
    publish_step("");
    log_.page().has_stopped = 1;
    is_stopped_ = true;
  }

  void continue_in_child() { is_stopped_ = is_stopped_ || is_claimed_; }

  bool takes(const at::RecordFunction& call) override {
    if (is_stopped_ || c10::impl::tls_is_dispatch_key_excluded(kMarkOfChecks)) {
      return false;
    }
    // A backend's own threads make calls too, and a check may be waiting for them.
    if (!interpreter_.knows_this_thread() && !BackwardSites::is_in_backward()) {
      return false;
    }
    const std::optional<c10::OperatorHandle> op = handle_of(call);
    return op && !is_looked_through(*op, operators_.find(*op), call.inputs(), is_on_device(call));
  }

  CallObserver::OnEnd begin(const at::RecordFunction& call) override {
    try {
      const std::shared_ptr<OpenCall> open = open_call(call);
      if (open == nullptr) {
        return nullptr;
      }
      const uint64_t first_node = BackwardSites::next_node();
      exclusively([&] { before(*open); });
      if (open->live.on_device) {
        FallbackMeter::follow(&open->live);
        open->end_metering = meter_.begin(call);
      }
      return [this, open, first_node](const at::RecordFunction& ended, bool raised) {
        if (open->end_metering) {
          open->end_metering(ended, raised);
        }
        FallbackMeter::follow(nullptr);
        backward_sites_.note_nodes(first_node, open->live);
        exclusively([&] { after(open, ended, raised); });
      };
    } catch (const std::exception& error) {
      give_up(error.what());
      return nullptr;
    }
  }

  CallObserver::OnEnd begin_inner(const at::RecordFunction& call) override { return meter_.begin(call); }

  std::optional<bool> hides_backward(const at::RecordFunction& step) override {
    backward_sites_.enter(step);
    return std::nullopt;
  }

 private:
  static std::optional<c10::OperatorHandle> handle_of(const at::RecordFunction& call) {
    return c10::Dispatcher::singleton().findSchema(call.operator_name().value());
  }

  static bool is_on_device(const at::RecordFunction& call) {
    return !device_under_test().is_host() && sides_of(call.inputs()).on_device;
  }

  /// Null for a call that is none of our business.
  std::shared_ptr<OpenCall> open_call(const at::RecordFunction& call) {
    const c10::OperatorHandle op = handle_of(call).value();
    const size_t count = op.schema().arguments().size();
    const c10::ArrayRef<const c10::IValue> inputs = call.inputs().slice(call.inputs().size() - count);
    const bool on_device = is_on_device(call);
    const KnownOperator& known = operators_.find(op);
    if (!is_on_either_side(inputs) || known.name.starts_with("profiler::") ||
        (on_device && (settings_.runs_on == RunsOn::cpu || is_capturing()))) {
      return nullptr;
    }
    if (!on_device && runs_on_ == RunsOn::device) {
      ++cpu_calls_;
      return nullptr;
    }
    const KernelFacts& facts = facts_of(call);
    auto open = std::make_shared<OpenCall>(OpenCall{{.op = op,
                                                     .known = known,
                                                     .arguments = Values(inputs.begin(), inputs.end()),
                                                     .on_device = on_device,
                                                     .has_kernel = facts.has_kernel}});
    LiveCall& live = open->live;
    bool is_setup = false;
    if (!BackwardSites::locate(live)) {
      ProgramPlace place = interpreter_.locate();
      live.site.module = std::move(place.module);
      live.site.source = std::move(place.source);
      step_ = std::max<int64_t>(step_, place.step);
      is_setup = place.is_setup;
    }
    if ((is_setup && !on_device) || !claim()) {
      return nullptr;
    }
    live.site.op = known.name;
    live.site.step = step_;
    live.computes = facts.computes && !known.is_view && !known.changes_layout && !is_setup;
    live.has_own_backward =
        known.has_own_backward || op.hasKernelForDispatchKey(device_under_test().autograd_key) ||
        (facts.has_kernel && op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd));
    live.needs_gradients = c10::GradMode::is_enabled() && !live.site.backward;
    // The CPU's own backward calls are not the device's.
    live.is_chosen = known.is_chosen && is_chosen(settings_.choice, live.site) &&
                     known.usual->left_out_because.empty() && !known.changes_layout &&
                     (on_device || !live.is_in_own_backward);
    open->is_ordinary = count <= Call::kMostArguments && has_ordinary_values(live.arguments);
    return open;
  }

  bool claim() {
    if (!is_claimed_ && !log_.claim()) {
      is_stopped_ = true;
      note_other_process();
      return false;
    }
    is_claimed_ = true;
    return true;
  }

  void note_other_process() {
    log_.send(protocol::ShadowNote{
        "The command started more than one Python with PyTorch. Only the first to make a call was checked."});
  }

  void give_up(const std::string& why) {
    if (!is_stopped_.exchange(true)) {
      publish_step("");
      log_.send(protocol::ShadowNote{one_line(why), /*ends_checks=*/true});
    }
  }

  /// Runs the action by itself, and so that it leaves nothing for the program to notice. It never throws.
  void exclusively(const std::function<void()>& action) {
    // A kernel that is written in Python needs the interpreter's lock while ours is held.
    interpreter_.unlocked([&] {
      const std::lock_guard lock(mutex_);
      const at::ThreadLocalStateGuard isolated(state_for_checks_);
      try {
        if (!is_stopped_) {
          action();
        }
      } catch (const c10::Error& error) {
        give_up(error.what_without_backtrace());
      } catch (const std::exception& error) {
        give_up(error.what());
      }
    });
  }

  /// Runs a part of a call's check, which may draw from the program's generator.
  void check(LiveCall& live, const std::function<void()>& action) {
    at::Generator generator = at::detail::getDefaultCPUGenerator();
    const at::Tensor state = generator.get_state();
    const Clock::time_point start = Clock::now();
    if (const std::optional<Raised> raised = interpreter_.runtime.attempt(action)) {
      checker_->note_raised(live, *raised);
    }
    log_.add_time(live.known.name, Clock::now() - start);
    if (!same_bits(state, generator.get_state())) {
      generator.set_state(state);
    }
    if (checker_->is_poisoned()) {
      give_up("the device no longer works after " + describe_site(live.site));
    }
  }

  /// Drift is an addition, whose failure must not cost the checks.
  void follow_drift(const std::function<void()>& action) {
    if (const std::optional<Raised> raised = interpreter_.runtime.attempt(action)) {
      drift_.reset();
      log_.send(protocol::ShadowNote{"Drift was not measured: " + one_line(raised->message)});
    }
  }

  void before(OpenCall& open) {
    LiveCall& live = open.live;
    if (const RunsOn side = live.on_device ? RunsOn::device : RunsOn::cpu; !has_begun_ || side > runs_on_) {
      begin_on(side);
    }
    explain_exception();
    live.position = ++log_.page().calls;
    ++calls_open_;
    if (!live.known.usual->left_out_because.empty() || !open.is_ordinary) {
      if (live.is_chosen) {
        checker_->note_unchecked(live, "it has an argument that is no dense tensor or plain value");
      }
      return;
    }
    log_.publish(live.site, describe_sizes(live.arguments));
    publish_call(protocol::Side::device, 0);
    if (drift_ && !live.known.is_view && !live.known.changes_layout &&
        live.known.usual->policy.compare != Compare::shape) {
      follow_drift([&] { open.copies = drift_->begin(live); });
    }
    if (live.is_chosen) {
      check(live, [&] { open.invocation = checker_->begin(live); });
    }
    live.on_device ? publish_call(protocol::Side::device, 0) : publish_step("");
  }

  void after(const std::shared_ptr<OpenCall>& open, const at::RecordFunction& ended, bool raised) {
    LiveCall& live = open->live;
    const auto finish = c10::make_scope_exit([&] {
      if (--calls_open_ == 0) {
        publish_step("");
      }
    });
    live.for_each_written([&](const at::Tensor& tensor) { storages_.forget_cached(tensor); });
    if (live.on_device != (runs_on_ == RunsOn::device)) {
      return;
    }
    if (raised) {
      // No call can be made while the exception is on its way.
      raised_ = live.on_device && live.is_chosen && open->is_ordinary ? open : nullptr;
      return;
    }
    const size_t count = std::min(live.op.schema().returns().size(), ended.outputs().size());
    for (const c10::IValue& value : c10::ArrayRef(ended.outputs()).slice(ended.outputs().size() - count)) {
      for_each_result(value, [&](const c10::IValue& item) { live.results.push_back(item); });
    }
    open->is_ordinary = open->is_ordinary && has_ordinary_values(live.results);
    if (open->is_ordinary) {
      note_storages(live);
    }
    if (open->is_ordinary && live.is_chosen && (open->invocation || live.known.is_view)) {
      publish_call(protocol::Side::device, 0);
      check(live, [&] {
        await_copy(live);
        checker_->end(live, std::move(open->invocation));
      });
    }
    if (drift_ && open->is_ordinary && open->copies) {
      check_drift(live, std::move(*open->copies));
    } else if (drift_ && !live.known.changes_layout && !live.known.name.starts_with("aten::")) {
      drift_->forget_written(live);
    }
    if (Clock::now() - summary_saved_ > kSummaryInterval) {
      save_summary(/*is_final=*/false);
    }
  }

  void check_drift(LiveCall& live, Values copies) {
    at::Generator generator = at::detail::getDefaultCPUGenerator();
    const Policy& policy = live.known.usual->policy;
    const at::Tensor state = policy.random.empty() ? at::Tensor() : generator.get_state();
    follow_drift([&] {
      await_copy(live);
      drift_->end(live, std::move(copies), policy);
    });
    if (state.defined()) {
      generator.set_state(state);
    }
  }

  /// A copy to the host may return before it is done.
  static void await_copy(const LiveCall& live) {
    if (const std::optional<int> index = live.op.schema().argumentIndexWithName("non_blocking");
        live.on_device && index && live.arguments[*index].toBool()) {
      const c10::impl::DeviceGuardImplInterface& guard = device_under_test().guard();
      for (const c10::IValue& value : live.arguments) {
        for_each_tensor(value, [&](const at::Tensor& tensor) {
          if (!tensor.is_cpu() && as_tensor(live.results.at(0)).is_cpu()) {
            guard.synchronizeStream(guard.getStream(tensor.device()));
          }
        });
      }
    }
  }

  void note_storages(const LiveCall& live) {
    for (const Values* values : {&live.arguments, &live.results}) {
      for (const c10::IValue& value : *values) {
        for_each_tensor(value, [&](const at::Tensor& tensor) {
          if (tensor.is_cpu() != live.on_device) {
            storages_.entry_of(tensor);
          }
        });
      }
    }
  }

  /// What a program did on the CPU before it came to the device was no part of its work there.
  void begin_on(RunsOn side) {
    has_begun_ = true;
    runs_on_ = side;
    cpu_calls_ += log_.page().calls;
    log_.begin(side);
    storages_.clear();
    meter_.clear();
    checker_.emplace(backend_, settings_.worker.arithmetic, operators_, storages_, log_);
    if (side == RunsOn::device && settings_.drift) {
      drift_.emplace(storages_);
    }
  }

  void explain_exception() {
    const std::shared_ptr<OpenCall> open = std::exchange(raised_, nullptr);
    has_explained_ = open != nullptr;
    if (open != nullptr) {
      log_.publish(open->live.site, describe_sizes(open->live.arguments));
      check(open->live, [&] { checker_->explain_exception(open->live, std::move(open->invocation)); });
    }
  }

  void save_summary(bool is_final) {
    log_.save({.runs_on = runs_on_,
               .steps = step_,
               .cpu_calls = cpu_calls_,
               .peak_bytes = storages_.peak_bytes(),
               .fallbacks = meter_.ranked(),
               .drift = drift_ ? std::optional(drift_->summary(is_final)) : std::nullopt});
    summary_saved_ = Clock::now();
  }

  Interpreter interpreter_;
  const protocol::ShadowSettings settings_;
  ShadowLog log_;
  Backend backend_;
  KnownOperators operators_;
  const at::ThreadLocalState state_for_checks_ = state_for_checks();
  BackwardSites backward_sites_;
  FallbackMeter meter_;
  std::optional<CallObserver> observer_;

  std::atomic<RunsOn> runs_on_;
  std::atomic<bool> is_claimed_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<int64_t> step_ = 1;
  std::atomic<int64_t> cpu_calls_ = 0;

  std::mutex mutex_;  ///< For all that follows.
  Storages storages_;
  std::optional<Refusals> refusals_;
  std::optional<LiveChecker> checker_;
  std::optional<Drift> drift_;
  std::shared_ptr<OpenCall> raised_;
  bool has_explained_ = false;
  bool has_begun_ = false;
  int calls_open_ = 0;
  Clock::time_point summary_saved_;
};

// None is ever freed: another thread may still be in it.
std::atomic<Shadow*> current = nullptr;

}  // namespace

bool start_shadow(const std::filesystem::path& folder, Interpreter interpreter) {
  if (current != nullptr) {
    throw HarnessError("the program is being shadowed already");
  }
  auto shadow = std::make_unique<Shadow>(folder, std::move(interpreter));
  const bool has_loaded = shadow->start();
  current = has_loaded ? shadow.release() : nullptr;
  return has_loaded;
}

void stop_shadow(const std::optional<Raised>& raised, const std::string& note) {
  if (Shadow* shadow = current.exchange(nullptr)) {
    shadow->stop(raised, note);
  }
}

void continue_shadow_in_child() {
  if (Shadow* shadow = current) {
    shadow->continue_in_child();
  }
}

}  // namespace conform
