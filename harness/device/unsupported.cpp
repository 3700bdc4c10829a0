#include "harness/device/unsupported.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <mutex>
#include <tuple>
#include <vector>

#include "harness/catalog/operators/entry.h"
#include "harness/device/device.h"
#include "harness/device/refusals.h"

namespace conform {
namespace {

// The operators that the latest exception unwound, innermost first.
std::mutex watch_mutex;
std::vector<std::string> unwound;
// Set once an operator starts after the unwinding: the next exception is another one.
std::atomic<bool> unwound_is_stale = true;

std::atomic<bool> noting_calls = false;
std::set<std::string> calls_noted;
std::set<Product> products_noted;
std::set<std::string, std::less<>> device_calls_noted;
std::set<std::string> copies_noted;
std::set<std::string> copies_before_check;

bool is_on_device(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().defined() && value.toTensor().device().type() == device_type();
}

void note_device_call(const at::RecordFunction& call) {
  const c10::ArrayRef<const c10::IValue> inputs = call.inputs();
  if (std::ranges::none_of(inputs, is_on_device)) {
    return;
  }
  const std::string_view name = call.name();
  if (name == "aten::copy_" && inputs.size() > 1 && inputs[0].isTensor() && inputs[1].isTensor()) {
    OperatorWatch::note_copy(inputs[1].toTensor(), inputs[0].toTensor());
  } else if (name.starts_with("aten::_copy_from") && inputs.size() > 1) {
    OperatorWatch::note_copy(inputs[0].toTensor(), inputs[1].toTensor());
  }
  const std::lock_guard lock(watch_mutex);
  if (!device_calls_noted.contains(name)) {
    device_calls_noted.emplace(name);
  }
}

std::unique_ptr<at::ObserverContext> on_enter(const at::RecordFunction& call) {
  if (const auto name = noting_calls ? call.operator_name() : std::nullopt) {
    const std::lock_guard lock(watch_mutex);
    calls_noted.insert(c10::toString(*name));
  }
  if (std::set<Product> products = products_of(call.name()); !products.empty()) {
    const std::lock_guard lock(watch_mutex);
    products_noted.merge(products);
  }
  note_device_call(call);
  if (std::uncaught_exceptions() == 0) {
    unwound_is_stale.store(true, std::memory_order_relaxed);
  }
  return nullptr;
}

void on_leave(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
  if (std::uncaught_exceptions() > 0) {
    const std::lock_guard lock(watch_mutex);
    if (unwound_is_stale.exchange(false)) {
      unwound.clear();
    }
    unwound.emplace_back(call.name());
  }
}

/// The operator in the dispatcher's "no kernel" error, which comes before any observer is called.
std::optional<std::string> named_by_dispatcher(const std::string& message) {
  constexpr std::string_view kOpening = "Could not run '";
  const size_t opening = message.find(kOpening);
  const size_t end = message.find("' with arguments from the '", opening);
  if (end == std::string::npos) {
    return std::nullopt;
  }
  const std::string name = message.substr(opening + kOpening.size(), end - opening - kOpening.size());
  return is_operator_name(name) ? std::optional(name) : std::nullopt;
}

}  // namespace

bool says_unimplemented(const Raised& raised) {
  constexpr std::array kDefaults = {"ackend doesn't support", "Please register PrivateUse1HooksInterface",
                                    "is not a DeviceAllocator", "DispatchStub: missing kernel"};
  return raised.type == "NotImplementedError" ||
         std::ranges::any_of(
             kDefaults, [&](const char* words) { return raised.message.find(words) != std::string::npos; }) ||
         Refusals::include(raised);
}

bool is_mandatory_operator(std::string_view name) {
  constexpr std::array<std::string_view, 12> kMandatory = {"aten::empty",
                                                           "aten::empty_strided",
                                                           "aten::copy_",
                                                           "aten::_copy_from",
                                                           "aten::_to_copy",
                                                           "aten::resize_",
                                                           "aten::as_strided",
                                                           "aten::view",
                                                           "aten::_to_cpu",
                                                           "aten::_reshape_alias",
                                                           "aten::_local_scalar_dense",
                                                           "aten::_copy_from_and_resize"};
  return std::ranges::find(kMandatory, name.substr(0, name.find('.'))) != kMandatory.end();
}

OperatorWatch::OperatorWatch(bool notes_calls)
    : callback_(at::addThreadLocalCallback(at::RecordFunctionCallback(on_enter, on_leave)
                                               .needsInputs(true)
                                               .scopes({at::RecordScope::FUNCTION}))) {
  unwound_is_stale = true;
  noting_calls = notes_calls;
  const std::lock_guard lock(watch_mutex);
  calls_noted.clear();
  device_calls_noted.clear();
  copies_noted.clear();
  copies_before_check.clear();
  products_noted.clear();
}

std::set<std::string> OperatorWatch::called() {
  const std::lock_guard lock(watch_mutex);
  return calls_noted;
}

std::string OperatorWatch::innermost_unwound() {
  const std::lock_guard lock(watch_mutex);
  return unwound_is_stale || unwound.empty() ? "" : unwound.front();
}

void OperatorWatch::without_noting(const std::function<void()>& calls) {
  std::unique_lock lock(watch_mutex);
  auto before = std::tuple(unwound, unwound_is_stale.load(), calls_noted, device_calls_noted);
  lock.unlock();
  calls();
  lock.lock();
  std::tie(unwound, unwound_is_stale, calls_noted, device_calls_noted) = std::move(before);
}

std::set<Product> OperatorWatch::products() {
  const std::lock_guard lock(watch_mutex);
  return products_noted;
}

void OperatorWatch::forget_products() {
  const std::lock_guard lock(watch_mutex);
  products_noted.clear();
  copies_noted.clear();
  copies_before_check.clear();
}

std::vector<std::string> OperatorWatch::called_on_device() {
  const std::lock_guard lock(watch_mutex);
  return {device_calls_noted.begin(), device_calls_noted.end()};
}

std::vector<std::string> OperatorWatch::copies(bool since_check) {
  const std::lock_guard lock(watch_mutex);
  std::set<std::string> kinds = since_check ? std::set<std::string>() : copies_before_check;
  kinds.insert(copies_noted.begin(), copies_noted.end());
  return {kinds.begin(), kinds.end()};
}

void OperatorWatch::note_copy(const at::Tensor& source, const at::Tensor& destination) {
  const auto is_dense = [](const at::Tensor& tensor) {
    return tensor.defined() && tensor.layout() == at::kStrided && !tensor.is_nested() &&
           !tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
  };
  if (!is_dense(source) || !is_dense(destination) || destination.numel() == 0 ||
      device_under_test().is_host()) {
    return;
  }
  const bool is_broadcast = source.numel() != destination.numel();
  const bool may_overlap = source.has_storage() && source.is_alias_of(destination);
  // Either is a matter of its own, and says nothing of strides.
  const bool is_apart = !is_broadcast && !may_overlap;
  const std::array<std::pair<bool, const char*>, 6> traits{
      {{is_broadcast, "broadcasting"},
       {may_overlap, "overlapping"},
       {is_apart && (!source.is_contiguous() || !destination.is_contiguous()), "strided"},
       {is_apart && (source.storage_offset() > 0 || destination.storage_offset() > 0), "offset"},
       {source.dtype() != destination.dtype(), "casting"},
       {source.is_conj() != destination.is_conj() || source.is_neg() != destination.is_neg(),
        "conjugate or negative"}}};
  const char* direction = source.is_cpu()        ? " upload"
                          : destination.is_cpu() ? " download"
                                                 : " copy on the device";
  for (const auto& [holds, trait] : traits) {
    if (holds) {
      const std::string dtypes =
          std::string_view(trait) != "casting"
              ? ""
              : c10::str(" from ", source.scalar_type(), " to ", destination.scalar_type());
      const std::lock_guard lock(watch_mutex);
      copies_noted.insert(trait + (direction + dtypes));
    }
  }
}

void OperatorWatch::note_passed_check() {
  const std::lock_guard lock(watch_mutex);
  copies_before_check.merge(copies_noted);
  copies_noted.clear();
}

bool OperatorWatch::notes_calls() { return noting_calls; }

std::optional<std::string> OperatorWatch::operator_without_kernel(const Raised& raised) {
  return named_by_dispatcher(raised.message) ? missing_operator(raised) : std::nullopt;
}

OperatorWatch::~OperatorWatch() { at::removeCallback(callback_); }

std::optional<std::string> OperatorWatch::missing_operator(const Raised& raised) {
  std::vector<std::string> operators;
  if (std::optional<std::string> name = named_by_dispatcher(raised.message)) {
    operators.push_back(*name);
  }
  const bool is_pytorchs_way = !operators.empty() || raised.type == "NotImplementedError" ||
                               raised.message.find("DispatchStub: missing kernel") != std::string::npos;
  if (!unwound_is_stale) {
    const std::lock_guard lock(watch_mutex);
    operators.insert(operators.end(), unwound.begin(), unwound.end());
  }
  // Quantized, sparse and nested tensors are optional as a whole, their factories and copies included.
  const bool optional_key =
      std::ranges::any_of(std::array{"'Quantized", "'Sparse", "'NestedTensor"}, [&](auto key) {
        return raised.message.find(std::string("arguments from the ") + key) != std::string::npos;
      });
  if (operators.empty() || (!optional_key && std::ranges::any_of(operators, is_mandatory_operator))) {
    return std::nullopt;
  }
  return is_pytorchs_way || Refusals::include(raised) ? std::optional(operators.front()) : std::nullopt;
}

}  // namespace conform
