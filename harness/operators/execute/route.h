#pragma once

#include <ATen/record_function.h>

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "harness/operators/execute/kernel_facts.h"
#include "harness/results/result.h"

namespace conform {

/// Sees which operators a call on the device comes to. One at a time, and while it lives no other observer
/// hears of what happens outside `watch`, unless an OperatorWatch notes calls.
class RouteWatch {
 public:
  explicit RouteWatch(const std::set<at::ScalarType>& supported_dtypes);
  RouteWatch(const RouteWatch&) = delete;
  RouteWatch& operator=(const RouteWatch&) = delete;
  ~RouteWatch();

  /// Runs `action`, which calls `op`. The queries below are about the latest.
  void watch(const c10::OperatorHandle& op, const std::function<void()>& action);

  Route route() const;
  /// Whether it came to an operator that needs a kernel and has none.
  bool lacks_kernel() const { return lacks_kernel_; }
  /// What showed the fallback: that operator, aten::_to_cpu, or the one that ran on the CPU after a download.
  const std::string& fallback_operator() const { return fallback_operator_; }
  /// Whether it asked the device for a tensor of a dtype that the device does not support.
  bool wanted_other_dtype() const { return wanted_other_dtype_; }
  /// The overloads of the latest call that need a backend kernel.
  std::vector<std::string> through() const;
  /// Every overload that ran on the device, in any call that did not raise.
  std::vector<std::string> reached() const;

  /// The kernels that computed something in any call so far.
  struct Kernels {
    int count = 0;
    bool any_by_name = false;       ///< Registered for the device, as against reached by its fallback.
    bool own_by_name = false;       ///< The same, of the watched operator itself in any form.
    bool backward_by_name = false;  ///< The same, of a backward kernel.
  };
  const Kernels& kernels() const { return kernels_; }

 private:
  static std::vector<std::string> names_of(const std::vector<const KernelFacts*>& operators);
  void enter(const at::RecordFunction& call);
  void leave(const at::RecordFunction& call);

  const std::set<at::ScalarType>& supported_dtypes_;
  at::CallbackHandle callback_;
  std::optional<at::DisableRecordFunctionGuard> quiet_;
  bool is_watching_ = false;

  Kernels kernels_;
  std::set<std::string_view> computing_families_;
  std::vector<const KernelFacts*> reached_;
  std::vector<const KernelFacts*> seen_;
  std::vector<const KernelFacts*> through_;
  std::string family_;
  int copies_open_ = 0;
  bool downloaded_ = false;
  std::string fallback_operator_;
  bool lacks_kernel_ = false;
  bool has_own_kernel_ = false;
  bool wanted_other_dtype_ = false;
};

}  // namespace conform
