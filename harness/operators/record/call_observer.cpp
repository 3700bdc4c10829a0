#include "harness/operators/record/call_observer.h"

#include <atomic>
#include <exception>

#include "harness/base/errors.h"
#include "harness/base/text.h"

namespace conform {
namespace {

using nlohmann::json;

// PyTorch's callbacks are plain functions.
std::atomic<CallObserver*> active_observer = nullptr;
thread_local bool inside_call = false;

struct Outermost : at::ObserverContext {
  std::optional<ObservedCall> call;
  int exceptions = std::uncaught_exceptions();
};

json without_data(const json& value) {
  if (!value.is_structured()) {
    return value.is_binary() ? json() : value;
  }
  json copy(value.type());
  for (const auto& item : value.items()) {
    (value.is_object() ? copy[item.key()] : copy.emplace_back()) = without_data(item.value());
  }
  return copy;
}

/// A view can be far larger than its storage, and an empty one can have any sizes and strides.
bool is_replayable(const at::Tensor& tensor) {
  const auto is_small = [](int64_t extent) { return extent <= kMostTensorElements; };
  return is_small(tensor.numel()) && is_small(tensor.storage_offset()) &&
         std::ranges::all_of(tensor.sizes(), is_small) && std::ranges::all_of(tensor.strides(), is_small);
}

}  // namespace

CallObserver::CallObserver(KeepValues keep_values, Sink sink)
    : keep_values_(std::move(keep_values)), sink_(std::move(sink)) {
  if (CallObserver* none = nullptr; !active_observer.compare_exchange_strong(none, this)) {
    throw HarnessError("calls are being observed already");
  }
  callback_ = at::addGlobalCallback(
      at::RecordFunctionCallback(on_enter, on_leave).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
}

CallObserver::~CallObserver() {
  at::removeCallback(callback_);
  active_observer = nullptr;
}

std::unique_ptr<at::ObserverContext> CallObserver::on_enter(const at::RecordFunction& function) {
  const CallObserver* observer = active_observer;
  if (inside_call || observer == nullptr || !std::string_view(function.name()).starts_with("aten::")) {
    return nullptr;
  }
  // Before encoding, which makes calls of its own.
  inside_call = true;
  auto outermost = std::make_unique<Outermost>();
  if (std::optional<json> record = observer->encode(function)) {
    outermost->call = {name_of_operator(*function.operator_name()), std::move(*record)};
  }
  return outermost;
}

void CallObserver::on_leave(const at::RecordFunction& /*function*/, at::ObserverContext* context) {
  if (context == nullptr) {
    return;
  }
  inside_call = false;
  auto& outermost = static_cast<Outermost&>(*context);
  if (CallObserver* observer = active_observer; observer != nullptr && outermost.call) {
    outermost.call->raised = std::uncaught_exceptions() > outermost.exceptions;
    const std::lock_guard lock(observer->sink_mutex_);
    observer->sink_(std::move(*outermost.call));
  }
}

std::optional<json> CallObserver::encode(const at::RecordFunction& function) const {
  const std::optional<c10::FunctionSchema> schema = function.operator_schema();
  if (!schema) {
    return std::nullopt;
  }
  size_t bytes = 0;
  const auto within_cap = [&](const at::Tensor& tensor, json& record) {
    const bool keep = keep_values_(tensor, record);
    bytes += keep ? tensor.storage().nbytes() : 0;
    return keep && bytes <= kMostRecordedBytes;
  };
  try {
    std::optional<json> record = encode_call(*schema, function.inputs(), within_cap);
    bool fits = record && bytes <= kMostRecordedBytes;
    for (const c10::IValue& argument : function.inputs()) {
      for_each_tensor(argument, [&](const at::Tensor& tensor) { fits = fits && is_replayable(tensor); });
    }
    return fits ? std::move(record) : std::nullopt;
  } catch (const std::exception&) {
    // Such as a tensor whose storage cannot be read. The program's own call must go on.
    return std::nullopt;
  }
}

void DistinctCalls::add(ObservedCall call) {
  if (call.raised) {
    call.record["raises"] = true;
  }
  const std::string signature = dump_json(without_data(call.record));
  if (signatures_.insert(call.name + signature).second) {
    calls_[call.name].push_back(std::move(call.record));
  }
}

bool has_dtype(const json& record, const std::string& dtype) {
  if (record.is_structured()) {
    return std::any_of(record.begin(), record.end(),
                       [&](const json& part) { return has_dtype(part, dtype); });
  }
  return record.is_string() && record.get_ref<const std::string&>() == dtype;
}

}  // namespace conform
