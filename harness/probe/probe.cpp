#include "harness/probe/probe.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/device/operator_watch.h"
#include "harness/device/unsupported.h"
#include "harness/numerics/dtypes.h"
#include "harness/numerics/transfer.h"
#include "harness/protocol/step_page.h"

namespace conform {
namespace {

std::map<std::string, ProbeFunction>& probes() {
  static std::map<std::string, ProbeFunction> all;
  return all;
}

template <typename Value>
Value read_as(const nlohmann::json& value, const std::string& key) {
  try {
    return value.get<Value>();
  } catch (const nlohmann::json::exception& error) {
    throw HarnessError("parameter '" + key + "': " + error.what());
  }
}

}  // namespace

bool register_probe(const char* name, ProbeFunction function) {
  return probes().emplace(name, function).second;
}

ProbeFunction find_probe(const std::string& name) {
  const auto found = probes().find(name);
  if (found == probes().end()) {
    throw HarnessError("this worker has no probe named " + name);
  }
  return found->second;
}

Probe::Probe(const CaseContext& context)
    : context_(context), generator_(at::detail::createCPUGenerator(context.seed)) {}

bool Probe::has_parameter(const std::string& key) const { return parameters().contains(key); }

const nlohmann::json& Probe::parameter(const std::string& key) const {
  if (!has_parameter(key)) {
    throw HarnessError("the case gives no parameter '" + key + "'");
  }
  return parameters()[key];
}

std::string Probe::text(const std::string& key) const { return read_as<std::string>(parameter(key), key); }

std::string Probe::text(const std::string& key, const std::string& fallback) const {
  return has_parameter(key) ? text(key) : fallback;
}

int64_t Probe::integer(const std::string& key) const { return read_as<int64_t>(parameter(key), key); }

double Probe::number(const std::string& key) const { return read_as<double>(parameter(key), key); }

bool Probe::flag(const std::string& key) const { return read_as<bool>(parameter(key), key); }

std::vector<int64_t> Probe::sizes(const std::string& key) const {
  return read_as<std::vector<int64_t>>(parameter(key), key);
}

at::ScalarType Probe::dtype(const std::string& key) const { return dtype_named(text(key)); }

c10::Device Probe::device() const {
  return text("on", "first") == "second" ? devices().at(1) : context_.backend.first_device();
}

c10::Device Probe::other_device() const {
  if (!has("multi_device")) {
    throw HarnessError("the probe asked for a second device that is not there");
  }
  return devices().at(text("on", "first") == "second" ? 0 : 1);
}

at::TensorOptions Probe::options(at::ScalarType dtype) const { return at::dtype(dtype).device(device()); }

const c10::impl::DeviceGuardImplInterface& Probe::guard() const { return device_under_test().guard(); }

bool Probe::has(const std::string& capability) const {
  const auto found = context_.capabilities.find(capability);
  if (found == context_.capabilities.end()) {
    throw HarnessError("the case neither needs nor uses the capability '" + capability + "'");
  }
  return found->second;
}

at::Tensor Probe::host_values(at::IntArrayRef sizes, at::ScalarType dtype) {
  if (at::isFloatingType(dtype) || at::isComplexType(dtype)) {
    return host_normal(sizes, at::isComplexType(dtype) ? at::kComplexDouble : at::kDouble).mul_(30).to(dtype);
  }
  const at::Tensor values = at::empty(sizes, at::kLong);
  if (dtype == at::kBool) {
    return values.random_(0, 2, generator_).to(dtype);
  }
  // Narrowing keeps the low bits, so every integer dtype gets its whole range.
  return values.random_(std::numeric_limits<int64_t>::min(), std::nullopt, generator_).to(dtype);
}

at::Tensor Probe::host_small(at::IntArrayRef sizes, at::ScalarType dtype) {
  if (dtype == at::kBool) {
    return host_values(sizes, dtype);
  }
  return at::empty(sizes, at::kLong).random_(1, 12, generator_).to(dtype);
}

at::Tensor Probe::host_normal(at::IntArrayRef sizes, at::ScalarType dtype) {
  const at::ScalarType wide = at::isComplexType(dtype) ? at::kComplexDouble : at::kDouble;
  return at::empty(sizes, wide).normal_(0, 1, generator_).to(dtype);
}

at::Tensor Probe::copy_as_substep(const char* label, const std::function<at::Tensor()>& copy) {
  // Left in place by an exception, so that the copy is blamed and not the step before it.
  std::string outer = step_;
  step(outer.empty() ? label : outer + ", then " + label);
  const c10::AutoGradMode no_grad(false);
  at::Tensor copied = copy();
  step(std::move(outer));
  return copied;
}

at::Tensor Probe::upload(const at::Tensor& host) { return upload(host, device()); }

at::Tensor Probe::upload(const at::Tensor& host, c10::Device device) {
  // Probes go on to change their inputs, and only the case about that rule may rest on an upload being
  // complete.
  constexpr size_t largest_copied = size_t{1} << 26U;
  return copy_as_substep("uploading an input", [&] {
    return conform::upload(host.is_cpu() && host.nbytes() <= largest_copied ? host.clone() : host, device);
  });
}

at::Tensor Probe::read_back(const at::Tensor& tensor) {
  if (!tensor.defined() || (tensor.is_cpu() && !device_under_test().is_host())) {
    return tensor;
  }
  return copy_as_substep("reading the result back", [&] { return download(tensor); });
}

void Probe::step(std::string label) {
  step_ = std::move(label);
  publish_step(step_);
}

void Probe::expect(bool holds, const std::string& claim, const std::string& found) {
  ++checks_;
  if (!holds) {
    fail({.expected = claim, .found = found.empty() ? "it is not true that " + claim : found});
  }
}

void Probe::expect_no(const std::optional<Evidence>& difference, const std::string& what) {
  ++checks_;
  if (difference) {
    Evidence evidence = *difference;
    evidence.expected = what + ": " + evidence.expected;
    evidence.found = what + ": " + evidence.found;
    fail(std::move(evidence));
  }
  OperatorWatch::note_passed_check();
}

void Probe::expect_same(const at::Tensor& found, const at::Tensor& expected, const std::string& what) {
  const at::Tensor got = read_back(found);
  const at::Tensor wanted = read_back(expected);
  const std::optional<Evidence> difference = compare_bits(got, wanted);
  if (difference && context_.on_difference) {
    context_.on_difference(got, wanted, {});
  }
  expect_no(difference, what);
}

void Probe::expect_close(const at::Tensor& found, const at::Tensor& expected, const std::string& what,
                         Tolerance tolerance) {
  const at::Tensor got = read_back(found);
  const at::Tensor wanted = read_back(expected);
  const std::set<Product> products = OperatorWatch::products();
  const int bits = arithmetic().declared_bits(products);
  std::optional<Evidence> difference = compare_close(got, wanted, tolerance, {}, bits);
  for (const std::string& name : difference ? OperatorWatch::called() : std::set<std::string>()) {
    const VendorTolerance* vendor =
        tolerance_for(context_.tolerances, name, dtype_name(wanted.scalar_type()));
    if (vendor != nullptr &&
        !compare_close(got, wanted, tolerance, {vendor->relative, vendor->absolute}, bits)) {
      waiver_ = vendor->waiver();
      difference.reset();
      break;
    }
  }
  if (difference && !compare_close(got, wanted, tolerance, {}, arithmetic().measured_bits(products))) {
    waiver_ = kUndeclaredPrecision;
    difference.reset();
  }
  if (difference && context_.on_difference) {
    context_.on_difference(got, wanted, allowance_around(wanted, tolerance, {}, bits));
  }
  expect_no(difference, what);
}

void Probe::expect_on(const at::Tensor& tensor, c10::Device device, const std::string& what) {
  expect(tensor.defined() && same_device(tensor.device(), device), what + " is on " + device.str(),
         what + (tensor.defined() ? " is on " + tensor.device().str() : " is undefined"));
}

Raised Probe::expect_raises(const std::string& label, const std::function<void()>& action,
                            const std::string& type) {
  step(label);
  const std::optional<Raised> raised = attempt(action);
  const std::string claim = type.empty() ? "an exception" : type;
  expect(raised.has_value(), claim, "no exception");
  // A missing operator raises for every input, which shows nothing about this one.
  if (const std::optional<std::string> name = operator_without_kernel(*raised);
      name && type != "NotImplementedError") {
    end({.outcome = Outcome::unsupported, .message = "the backend does not implement " + *name});
  }
  if (!type.empty()) {
    expect(raised->type == type, claim, one_line(raised->text()));
  }
  return *raised;
}

void Probe::fail(Evidence evidence) {
  evidence.step = step_;
  const std::string message = one_line(evidence.found);
  end({.outcome = Outcome::fail, .message = message, .evidence = std::move(evidence)});
}

std::optional<Raised> Probe::attempt(const std::function<void()>& action) {
  std::optional<Raised> raised = context_.backend.runtime().attempt(action);
  if (raised && ending_) {
    throw ProbeEnded();
  }
  return raised;
}

bool Probe::is_implemented(const std::function<void()>& action) {
  const std::optional<Raised> raised = attempt(action);
  if (raised && !says_unimplemented(*raised)) {
    fail({.expected = "no exception, or one that says it is not implemented",
          .found = raised->text(),
          .stack = raised->stack});
  }
  return !raised;
}

void Probe::absent(const std::string& reason) {
  if (!context_.checks_capability) {
    throw HarnessError("only the check of a capability may call absent()");
  }
  unsupported(reason);
}

void Probe::unsupported(const std::string& reason) {
  end({.outcome = Outcome::unsupported, .message = one_line(reason)});
}

void Probe::present() {
  if (!context_.checks_capability) {
    throw HarnessError("only the check of a capability may call present()");
  }
  end({.outcome = Outcome::pass});
}

void Probe::skip(SkipKind kind, const std::string& reason) {
  const std::string prefix = kind == SkipKind::inconclusive ? "inconclusive: " : "";
  end({.outcome = Outcome::skipped, .skip = kind, .message = prefix + one_line(reason)});
}

void Probe::conclude(Result result) {
  checks_ += result.checks;
  end(std::move(result));
}

void Probe::end(Result result) {
  if (!ending_) {
    ending_ = std::move(result);
  }
  throw ProbeEnded();
}

}  // namespace conform
