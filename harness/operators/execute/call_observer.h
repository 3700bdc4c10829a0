#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>

#include <functional>
#include <optional>

namespace conform {

/// Sees, while it lives, the operator calls of every thread that no other call made. One at a time.
class CallObserver {
 public:
  /// Run when the call has ended, with whether it raised.
  using OnEnd = std::function<void(const at::RecordFunction& call, bool raised)>;

  /// The calls that a listener makes are not seen. It must not throw.
  struct Listener {
    virtual ~Listener() = default;
    /// False for a call that is looked through, so that the calls inside it are seen.
    virtual bool takes(const at::RecordFunction& /*call*/) { return true; }
    /// The result may be null.
    virtual OnEnd begin(const at::RecordFunction& call) = 0;
    /// For the calls inside one that it has taken, its own too. The result may be null.
    virtual OnEnd begin_inner(const at::RecordFunction& /*call*/) { return nullptr; }
    /// Whether the calls inside a step of the autograd engine are hidden. Nothing leaves that as it is.
    virtual std::optional<bool> hides_backward(const at::RecordFunction& /*step*/) { return std::nullopt; }
  };

  /// Throws HarnessError.
  explicit CallObserver(Listener& listener, bool with_outputs = false);
  CallObserver(const CallObserver&) = delete;
  CallObserver& operator=(const CallObserver&) = delete;
  ~CallObserver();

 private:
  at::CallbackHandle callback_ = 0;
};

/// Whether autocast will make the call again, with the dtypes that the kernel gets.
bool is_before_autocast(const c10::OperatorHandle& op, c10::DispatchKey autocast_key);

}  // namespace conform
