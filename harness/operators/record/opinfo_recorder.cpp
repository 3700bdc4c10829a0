#include "harness/operators/record/opinfo_recorder.h"

#include <algorithm>

#include "harness/base/text.h"
#include "harness/catalog/operators/sample_file.h"
#include "harness/operators/generate/forms.h"
#include "harness/operators/program/call_format.h"

namespace conform {
namespace {

using nlohmann::json;

/// A call that would take more than this is not recorded.
constexpr size_t kMostRecordedBytes = size_t{256} << 10U;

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

/// Whether a tensor or a dtype among a record's arguments has this dtype.
bool has_dtype(const json& record, const std::string& dtype) {
  if (record.is_structured()) {
    return std::any_of(record.begin(), record.end(),
                       [&](const json& part) { return has_dtype(part, dtype); });
  }
  return record.is_string() && record.get_ref<const std::string&>() == dtype;
}

std::optional<json> record_of(const at::RecordFunction& call) {
  size_t bytes = 0;
  const auto within_cap = [&](const at::Tensor& tensor, json& /*record*/) {
    bytes += tensor.storage().nbytes();
    return bytes <= kMostRecordedBytes;
  };
  try {
    std::optional<json> record = encode_call(call.operator_schema().value(), call.inputs(), within_cap);
    bool fits = record && bytes <= kMostRecordedBytes;
    for (const c10::IValue& argument : call.inputs()) {
      for_each_tensor(argument, [&](const at::Tensor& tensor) { fits = fits && is_replayable(tensor); });
    }
    return fits ? std::move(record) : std::nullopt;
  } catch (const std::exception&) {
    // Such as a tensor whose storage cannot be read. The sample's own call must go on.
    return std::nullopt;
  }
}

}  // namespace

void OpInfoRecorder::observe(const std::function<void()>& action) {
  latest_.clear();
  const CallObserver observer(*this);
  action();
}

bool OpInfoRecorder::takes(const at::RecordFunction& call) {
  return std::string_view(call.name()).starts_with("aten::");
}

CallObserver::OnEnd OpInfoRecorder::begin(const at::RecordFunction& call) {
  std::optional<json> record = record_of(call);
  if (!record) {
    return nullptr;
  }
  return [this, record = std::move(*record)](const at::RecordFunction& ended, bool raised) mutable {
    const std::lock_guard lock(latest_mutex_);
    latest_.push_back({name_of_operator(*ended.operator_name()), std::move(record), raised});
  };
}

void OpInfoRecorder::keep(const std::function<bool(const std::string&)>& wanted) {
  for (ObservedCall& call : latest_) {
    if (wanted && !wanted(call.name)) {
      continue;
    }
    if (sample_set_ == kInvalidSampleSet ? call.raised && &call == &latest_.back()
                                         : !call.raised && has_dtype(call.record, sample_set_)) {
      add(std::move(call));
    }
  }
  latest_.clear();
}

void OpInfoRecorder::add_siblings() {
  constexpr size_t most_calls = 6;
  const std::set<std::string> recorded = operators();
  at::Generator unused;
  for (const std::string& name : recorded) {
    const c10::OperatorHandle op = find_operator(name).value();
    for (const c10::OperatorHandle& sibling : forms_with_numbers(op)) {
      const json& calls = calls_.at(name);
      for (size_t index = 0;
           index < calls.size() && !recorded.contains(name_of_operator(sibling.operator_name()));
           index += (calls.size() / most_calls) + 1) {
        try {
          Values arguments = with_numbers(decode_call(op, calls[index], at::kFloat, unused), sibling);
          observe([&] { sibling.callBoxed(arguments); });
          keep(nullptr);
        } catch (const std::exception&) {
          // The CPU does not take this number there.
          latest_.clear();
        }
      }
    }
  }
}

std::set<std::string> OpInfoRecorder::operators() const {
  std::set<std::string> names;
  for (const auto& [name, list] : calls_) {
    names.insert(name);
  }
  return names;
}

void OpInfoRecorder::add(ObservedCall call) {
  if (call.raised) {
    call.record["raises"] = true;
  }
  if (signatures_.insert(call.name + dump_json(without_data(call.record))).second) {
    calls_[call.name].push_back(std::move(call.record));
  }
}

void OpInfoRecorder::write(const std::string& folder, const std::vector<std::string>& sources) const {
  std::map<std::string, std::string> packed;
  for (const auto& [name, list] : calls_) {
    json::to_msgpack(list, packed[name]);
  }
  write_sample_set(folder, sample_set_, packed, sources);
}

}  // namespace conform
