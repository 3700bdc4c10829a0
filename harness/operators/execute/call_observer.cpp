#include "harness/operators/execute/call_observer.h"

#include <ATen/Parallel.h>

#include <atomic>
#include <exception>
#include <utility>

#include "harness/base/errors.h"

namespace conform {
namespace {

// PyTorch's callbacks are plain functions.
std::atomic<CallObserver::Listener*> active_listener = nullptr;
thread_local bool is_hidden = false;

/// While it lives, calls are hidden or not, as it says.
struct Scope : at::ObserverContext {
  explicit Scope(bool hides) : was_hidden(std::exchange(is_hidden, hides)) {}

  bool was_hidden;
  const CallObserver::Listener* listener = active_listener;
  CallObserver::OnEnd on_end;
  int exceptions = std::uncaught_exceptions();
};

std::unique_ptr<at::ObserverContext> on_enter(const at::RecordFunction& call) {
  CallObserver::Listener* const listener = active_listener;
  if (listener != nullptr && call.scope() == at::RecordScope::BACKWARD_FUNCTION) {
    const std::optional<bool> hides = listener->hides_backward(call);
    return hides ? std::make_unique<Scope>(*hides) : nullptr;
  }
  if (listener != nullptr && is_hidden) {
    CallObserver::OnEnd on_end = listener->begin_inner(call);
    auto scope = on_end ? std::make_unique<Scope>(true) : nullptr;
    if (scope) {
      scope->on_end = std::move(on_end);
    }
    return scope;
  }
  // The threads of a kernel's parallel loop do not know that they are inside a call.
  if (listener == nullptr || at::in_parallel_region() || !call.operator_name() || !listener->takes(call)) {
    return nullptr;
  }
  auto scope = std::make_unique<Scope>(true);
  scope->on_end = listener->begin(call);
  return scope;
}

void on_leave(const at::RecordFunction& call, at::ObserverContext* context) {
  if (const auto* scope = static_cast<const Scope*>(context)) {
    if (scope->on_end && scope->listener == active_listener) {
      scope->on_end(call, std::uncaught_exceptions() > scope->exceptions);
    }
    is_hidden = scope->was_hidden;
  }
}

}  // namespace

CallObserver::CallObserver(Listener& listener, bool with_outputs) {
  if (Listener* none = nullptr; !active_listener.compare_exchange_strong(none, &listener)) {
    throw HarnessError("the program is being recorded or shadowed already");
  }
  callback_ =
      at::addGlobalCallback(at::RecordFunctionCallback(on_enter, on_leave)
                                .needsInputs(true)
                                .needsOutputs(with_outputs)
                                .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
}

CallObserver::~CallObserver() {
  active_listener = nullptr;
  at::removeCallback(callback_);
}

bool is_before_autocast(const c10::OperatorHandle& op, c10::DispatchKey autocast_key) {
  return !c10::impl::tls_is_dispatch_key_excluded(autocast_key) && op.hasKernelForDispatchKey(autocast_key);
}

}  // namespace conform
