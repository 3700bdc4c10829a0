#include "harness/operators/execute/route.h"

#include <c10/util/ScopeExit.h>

#include <mutex>

#include "harness/base/lists.h"
#include "harness/device/operator_watch.h"
#include "harness/results/failure_groups.h"

namespace conform {
namespace {

RouteWatch* active_watch = nullptr;
// Backward runs on the device's thread and the caller's at once.
std::mutex watch_mutex;

}  // namespace

RouteWatch::RouteWatch(const std::set<at::ScalarType>& supported_dtypes)
    : supported_dtypes_(supported_dtypes),
      callback_(at::addThreadLocalCallback(
          at::RecordFunctionCallback(
              [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
                active_watch->enter(call);
                return nullptr;
              },
              [](const at::RecordFunction& call, at::ObserverContext* /*context*/) {
                active_watch->leave(call);
              })
              .needsInputs(true)
              .scopes({at::RecordScope::FUNCTION}))) {
  active_watch = this;
  if (!OperatorWatch::notes_calls()) {
    quiet_.emplace();
  }
}

RouteWatch::~RouteWatch() { at::removeCallback(callback_); }

void RouteWatch::watch(const c10::OperatorHandle& op, const std::function<void()>& action) {
  family_ = family_of(op.schema().name());
  through_.clear();
  seen_.clear();
  copies_open_ = 0;
  fallback_operator_.clear();
  downloaded_ = lacks_kernel_ = has_own_kernel_ = wanted_other_dtype_ = false;
  const at::RecordFunctionGuard listening;
  is_watching_ = true;
  const auto stop = c10::make_scope_exit([&] { is_watching_ = false; });
  action();
  for (const KernelFacts* known : seen_) {
    add_once(reached_, known);
  }
}

void RouteWatch::enter(const at::RecordFunction& call) {
  const std::lock_guard lock(watch_mutex);
  if (!is_watching_) {
    return;
  }
  const KernelFacts& op = facts_of(call);
  const c10::ArrayRef<const c10::IValue> inputs = call.inputs();
  const auto [on_device, on_host] = sides_of(inputs);
  if (on_device) {
    if (op.needs_kernel) {
      add_once(through_, &op);
    }
    add_once(seen_, &op);
    has_own_kernel_ = has_own_kernel_ || (op.has_kernel && op.family == family_);
    kernels_.own_by_name = kernels_.own_by_name || has_own_kernel_;
    // Any composite may clear its result first.
    if (op.computes && (op.needs_kernel || op.has_kernel) && op.family != "aten::fill" &&
        op.family != "aten::zero") {
      kernels_.count += computing_families_.insert(op.family).second ? 1 : 0;
      kernels_.any_by_name = kernels_.any_by_name || op.has_kernel;
      kernels_.backward_by_name =
          kernels_.backward_by_name || (op.has_kernel && op.family.find("backward") != std::string::npos);
    }
    // A fallback that hands the CPU the device's own memory makes no copy that would show it.
    const bool lacks_kernel = (op.computes || op.family == family_) && op.needs_fallback();
    if (fallback_operator_.empty() && (lacks_kernel || op.name == "aten::_to_cpu")) {
      fallback_operator_ = op.name;
      lacks_kernel_ = lacks_kernel;
    }
    downloaded_ = downloaded_ || is_download(op, inputs);
    if (op.dtype_argument && inputs[*op.dtype_argument].isInt()) {
      wanted_other_dtype_ =
          wanted_other_dtype_ || !supported_dtypes_.contains(inputs[*op.dtype_argument].toScalarType());
    }
  } else if (on_host && downloaded_ && op.computes && copies_open_ == 0 && fallback_operator_.empty()) {
    fallback_operator_ = call.name();
  }
  copies_open_ += op.moves ? 1 : 0;
}

void RouteWatch::leave(const at::RecordFunction& call) {
  const std::lock_guard lock(watch_mutex);
  copies_open_ -= is_watching_ && facts_of(call).moves ? 1 : 0;
}

Route RouteWatch::route() const {
  return !fallback_operator_.empty() ? Route::fallback : has_own_kernel_ ? Route::native : Route::composite;
}

std::vector<std::string> RouteWatch::names_of(const std::vector<const KernelFacts*>& operators) {
  std::vector<std::string> names(operators.size());
  std::ranges::transform(operators, names.begin(), &KernelFacts::name);
  return names;
}

std::vector<std::string> RouteWatch::through() const { return names_of(through_); }
std::vector<std::string> RouteWatch::reached() const { return names_of(reached_); }

}  // namespace conform
