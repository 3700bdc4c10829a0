#include "harness/device/unsupported.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "harness/catalog/operators/entry.h"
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

std::unique_ptr<at::ObserverContext> on_enter(const at::RecordFunction& call) {
  if (const auto name = noting_calls ? call.operator_name() : std::nullopt) {
    const std::lock_guard lock(watch_mutex);
    calls_noted.insert(c10::toString(*name));
  }
  if (std::set<Product> products = products_of(call.name()); !products.empty()) {
    const std::lock_guard lock(watch_mutex);
    products_noted.merge(products);
  }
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
    : callback_(at::addThreadLocalCallback(
          at::RecordFunctionCallback(on_enter, on_leave).scopes({at::RecordScope::FUNCTION}))) {
  unwound_is_stale = true;
  noting_calls = notes_calls;
  const std::lock_guard lock(watch_mutex);
  calls_noted.clear();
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

std::set<Product> OperatorWatch::products() {
  const std::lock_guard lock(watch_mutex);
  return products_noted;
}

void OperatorWatch::forget_products() {
  const std::lock_guard lock(watch_mutex);
  products_noted.clear();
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
