#include "harness/device/operator_watch.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <mutex>
#include <tuple>
#include <vector>

#include "harness/device/device.h"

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

}  // namespace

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

std::vector<std::string> OperatorWatch::unwound_operators() {
  const std::lock_guard lock(watch_mutex);
  return unwound_is_stale ? std::vector<std::string>() : unwound;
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

void OperatorWatch::forget_products_and_copies() {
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

OperatorWatch::~OperatorWatch() { at::removeCallback(callback_); }

}  // namespace conform
