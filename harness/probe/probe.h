#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/util/StringUtil.h>
#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/catalog/operators/vendor_tolerance.h"
#include "harness/device/backend.h"
#include "harness/numerics/compare.h"
#include "harness/numerics/device_arithmetic.h"
#include "harness/protocol/messages.h"
#include "harness/results/result.h"

namespace conform {

struct CaseContext {
  Backend& backend;
  const nlohmann::json& parameters;
  const std::vector<VendorTolerance>& tolerances;
  DeviceArithmetic& arithmetic;
  std::map<std::string, bool> capabilities;
  bool checks_capability = false;
  uint64_t seed = 0;
  std::filesystem::path scratch;
  protocol::OperatorSearch search;
  /// Told of two host tensors that should have agreed. May be empty.
  std::function<void(const at::Tensor& found, const at::Tensor& expected, Allowance)> on_difference;
};

/// Unwinds a probe once its result is known. Not a std::exception, so that probes do not catch it.
struct ProbeEnded {};

/// All that a probe may use: its parameters, inputs built on the host, and checks.
///
/// A probe never prints, sleeps or names a vendor. The first check that does not hold ends it. An exception
/// that escapes is a failure, unless it only says that an optional operator is missing. Finishing with no
/// check made, or misusing this class, is a harness error. Use it from the probe's own thread.
class Probe {
 public:
  explicit Probe(const CaseContext& context);

  bool has_parameter(const std::string& key) const;
  std::string text(const std::string& key) const;
  std::string text(const std::string& key, const std::string& fallback) const;
  int64_t integer(const std::string& key) const;
  double number(const std::string& key) const;
  bool flag(const std::string& key) const;
  std::vector<int64_t> sizes(const std::string& key = "sizes") const;
  at::ScalarType dtype(const std::string& key = "dtype") const;
  const nlohmann::json& parameters() const { return context_.parameters; }

  /// Where the case's tensors belong; see the `on` parameter.
  c10::Device device() const;
  /// The other of the two devices. The case must need `multi_device`.
  c10::Device other_device() const;
  /// Every device that the run may use, which may be fewer than the backend has.
  std::vector<c10::Device> devices() const { return context_.backend.devices(); }
  at::TensorOptions options(at::ScalarType dtype = at::kFloat) const;
  const c10::impl::DeviceGuardImplInterface& guard() const;
  /// Whether a capability that the case `needs` or `uses` is present.
  bool has(const std::string& capability) const;
  /// For `unloaded` and `uninitialized` cases, which load or initialise it themselves.
  Backend& backend() const { return context_.backend; }
  /// A folder for files, removed after the run.
  const std::filesystem::path& scratch() const { return context_.scratch; }

  /// Derived from the case's id and --seed.
  uint64_t seed() const { return context_.seed; }
  /// A CPU generator with that seed, behind the three functions below.
  at::Generator& generator() { return generator_; }
  /// Finite values that use every bit of the dtype, so that a lossy or misplaced copy shows.
  at::Tensor host_values(at::IntArrayRef sizes, at::ScalarType dtype = at::kFloat);
  /// Whole numbers from 1 to 11: their sums and products are exact in every dtype.
  at::Tensor host_small(at::IntArrayRef sizes, at::ScalarType dtype = at::kFloat);
  /// Standard normal values, for floating-point and complex dtypes.
  at::Tensor host_normal(at::IntArrayRef sizes, at::ScalarType dtype = at::kFloat);

  /// A contiguous copy on the device, by the plainest route: `empty`, then a blocking `copy_`.
  at::Tensor upload(const at::Tensor& host);
  at::Tensor upload(const at::Tensor& host, c10::Device device);
  /// A contiguous copy on the host, by a blocking `copy_`. A host tensor is returned as it is, unless the CPU
  /// is the device.
  at::Tensor read_back(const at::Tensor& tensor);

  /// Names what comes next. A failure, crash or hang is pinned on the latest step.
  void step(std::string label);
  template <typename Action>
  decltype(auto) step(std::string label, Action&& action) {
    step(std::move(label));
    return std::forward<Action>(action)();
  }

  /// `claim` says what should be true; `found`, what was seen instead.
  void expect(bool holds, const std::string& claim, const std::string& found = "");
  template <typename Found, typename Expected>
  void expect_equal(const Found& found, const Expected& expected, const std::string& what) {
    const bool holds = found == expected;
    expect(holds, holds ? "" : c10::str(what, " is ", std::boolalpha, expected),
           holds ? "" : c10::str(what, " is ", std::boolalpha, found));
  }
  /// Shape, dtype and every bit, except that any NaN matches any other. Device tensors are read back.
  void expect_same(const at::Tensor& found, const at::Tensor& expected, const std::string& what);
  /// Shape, dtype, and values within the tolerance, at the declared precision of the products that the probe
  /// has called, or within a vendor's bound for one of its operators.
  void expect_close(const at::Tensor& found, const at::Tensor& expected, const std::string& what,
                    Tolerance tolerance = Tolerance::elementwise);
  void expect_on(const at::Tensor& tensor, c10::Device device, const std::string& what);
  /// A step that must raise, with `type` as Python names it, or anything when that is empty.
  /// Make the valid call first, and never match the wording.
  Raised expect_raises(const std::string& label, const std::function<void()>& action,
                       const std::string& type = "");
  /// Ends the probe with a failure that the checks above cannot word. The step is filled in.
  [[noreturn]] void fail(Evidence evidence);

  /// What `action` raised, if anything. For calls that may either work or refuse.
  std::optional<Raised> attempt(const std::function<void()>& action);
  /// Runs `action`. False when it raised "not implemented"; any other exception escapes.
  bool is_implemented(const std::function<void()>& action);

  /// Ends a capability's check: the backend lacks it.
  [[noreturn]] void absent(const std::string& reason);
  /// Ends it the other way, where to find the capability is all there is to check.
  [[noreturn]] void present();
  /// Ends any other probe whose feature the backend lacks, or refuses.
  [[noreturn]] void unsupported(const std::string& reason);
  /// Ends the probe as skipped: `inconclusive` when a race's control did not show the race,
  /// `torch_version` when this PyTorch lacks the feature, `not_applicable` when there is nothing to check,
  /// `unchecked` for a capability that is there and that no case looks into.
  [[noreturn]] void skip(SkipKind kind, const std::string& reason);

  // For the probes of operator cases and random programs, which make their own checks.
  [[noreturn]] void conclude(Result result);
  const protocol::OperatorSearch& operator_search() const { return context_.search; }
  const std::vector<VendorTolerance>& vendor_tolerances() const { return context_.tolerances; }
  DeviceArithmetic& arithmetic() const { return context_.arithmetic; }
  /// Why a check held only under a looser tolerance. Empty when none needed one.
  const std::string& waiver() const { return waiver_; }

  int64_t checks() const { return checks_; }
  const std::string& current_step() const { return step_; }
  /// The result, once a call above has settled it. The first one stands.
  const std::optional<Result>& ending() const { return ending_; }

 private:
  const nlohmann::json& parameter(const std::string& key) const;
  void expect_no(const std::optional<Evidence>& difference, const std::string& what);
  at::Tensor copy_as_substep(const char* label, const std::function<at::Tensor()>& copy);
  [[noreturn]] void end(Result result);

  const CaseContext& context_;
  at::Generator generator_;
  std::string step_;
  int64_t checks_ = 0;
  std::string waiver_;
  std::optional<Result> ending_;
};

using ProbeFunction = void (*)(Probe&);

bool register_probe(const char* name, ProbeFunction function);
/// Throws HarnessError for an unknown name.
ProbeFunction find_probe(const std::string& name);

}  // namespace conform

/// Defines the probe that cases call `name`; its body has a `Probe& probe`. The build lists the names by
/// reading the sources, so write it at the start of a line.
#define CONFORM_PROBE(name)                                                                              \
  static void probe_##name(::conform::Probe& probe);                                                     \
  [[maybe_unused]] static const bool registered_##name = ::conform::register_probe(#name, probe_##name); \
  static void probe_##name(::conform::Probe& probe)
