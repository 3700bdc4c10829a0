#include "harness/shadow/host_call.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/from_blob.h>

#include <iomanip>

#include "harness/base/text.h"
#include "harness/numerics/transfer.h"

namespace conform {
namespace {

/// Below it, an input is copied for each side and read back, as in any other case.
constexpr size_t kLeastReadOnlyBytes = size_t{128} << 10U;

bool shares_with_written(const LiveCall& call, const at::Tensor& tensor) {
  bool shares = false;
  call.for_each_written([&](const at::Tensor& written) {
    shares = shares || written.is_same(tensor) || share_storage(written, tensor);
  });
  return shares;
}

/// Its buffer, as the executor uploads it.
at::Tensor whole_of(const at::Tensor& host) { return is_plain(host) ? host : buffer_of(host); }

class InputTaker {
 public:
  InputTaker(const LiveCall& call, Storages* cache, c10::Device device)
      : call_(call), cache_(cache), device_(device) {}

  at::Tensor take(const at::Tensor& tensor) {
    if (is_python_number(tensor)) {
      return tensor;
    }
    // Lists may have thousands of tensors.
    const void* key = tensor.has_storage() ? static_cast<const void*>(tensor.storage().unsafeGetStorageImpl())
                                           : tensor.unsafeGetTensorImpl();
    for (auto [earlier, end] = taken_.equal_range(key); earlier != end; ++earlier) {
      if (is_same_view(earlier->second.first, tensor)) {
        return earlier->second.second;
      }
    }
    return taken_.emplace(key, std::pair(tensor, copy(tensor)))->second.second;
  }

  std::vector<Invocation::ReadOnly> read_only;

 private:
  at::Tensor copy(const at::Tensor& tensor) {
    if (cache_ == nullptr || tensor.nbytes() < kLeastReadOnlyBytes || shares_with_written(call_, tensor)) {
      return host_copy(tensor);
    }
    at::Tensor* cached = cached_for(tensor);
    if (cached == nullptr) {
      return read_only.emplace_back(Invocation::ReadOnly{host_copy(tensor)}).host;
    }
    if (call_.on_device) {
      if (!cached->defined()) {
        *cached = at::empty_strided(tensor.sizes(), tensor.strides(), tensor.scalar_type()).copy_(tensor);
      }
      return read_only
          .emplace_back(Invocation::ReadOnly{cached->as_strided(tensor.sizes(), tensor.strides())})
          .host;
    }
    const at::Tensor host = at::from_blob(
        const_cast<void*>(tensor.const_data_ptr()), tensor.sizes(), tensor.strides(),
        [tensor](void* /*data*/) {}, tensor.scalar_type());
    if (!cached->defined()) {
      *cached = upload(whole_of(host), device_);
    }
    return read_only.emplace_back(Invocation::ReadOnly{host, *cached}).host;
  }

  /// Null when it is not worth keeping.
  at::Tensor* cached_for(const at::Tensor& tensor) {
    Storages::Entry* entry = tensor.is_cpu() == call_.on_device ? nullptr : cache_->entry_of(tensor);
    if (entry == nullptr || !tensor.is_non_overlapping_and_dense() || has_lazy_bit(tensor)) {
      return nullptr;
    }
    const auto [found, is_new] =
        entry->cached.try_emplace({tensor.storage_offset(), tensor.numel(), tensor.scalar_type()});
    return !is_new && (found->second.defined() || cache_->reserve_cache(tensor)) ? &found->second : nullptr;
  }

  const LiveCall& call_;
  Storages* cache_;
  c10::Device device_;
  std::unordered_multimap<const void*, std::pair<at::Tensor, at::Tensor>> taken_;
};

bool is_all_on_cpu(const c10::IValue& value) {
  bool all = true;
  for_each_tensor(value, [&](const at::Tensor& tensor) { all = all && tensor.is_cpu(); });
  return all;
}

std::string rounded_text(double value) {
  std::ostringstream text;
  text << std::setprecision(std::abs(value) >= 1000 && std::abs(value) < 1e4 ? 4 : 3) << value;
  return text.str();
}

}  // namespace

Invocation invocation_of(const LiveCall& call, const Policy& policy, Storages* cache, c10::Device device) {
  InputTaker taker(call, cache, device);
  Call host{.op = call.op, .is_live = true};
  for (const c10::IValue& value : call.arguments) {
    const std::string& name = host.parameter(host.arguments.size()).name();
    host.on_host[host.arguments.size()] = call.on_device ? is_all_on_cpu(value) : policy.host.contains(name);
    host.arguments.push_back(value.isDevice()      ? c10::IValue(c10::Device(c10::kCPU))
                             : value.isGenerator() ? c10::IValue()
                             : name == "pin_memory" && value.isBool()
                                 ? c10::IValue(false)
                                 : map_tensors(value, std::bind_front(&InputTaker::take, &taker)));
  }
  if (const std::optional<int> index = call.op.schema().argumentIndexWithName("device");
      index && host.slots().empty()) {
    host.arguments[*index] = c10::Device(c10::kCPU);
  }
  return {.call = std::move(host), .read_only = std::move(taker.read_only)};
}

bool refresh_cached(const LiveCall& call, Invocation& invocation, Storages& cache) {
  bool has_changed = false;
  for (const Slot& slot : invocation.call.slots()) {
    const at::Tensor host = invocation.call.tensor(slot);
    const Invocation::ReadOnly* input = invocation.find_read_only(host);
    const at::Tensor tensor = call.tensor(slot);
    if (input == nullptr || !tensor.is_non_overlapping_and_dense()) {
      continue;
    }
    const bool is_stale =
        call.on_device ? !same_bits(download(tensor), packed(host))
                       : input->uploaded.defined() && !same_bits(download(input->uploaded), whole_of(host));
    if (is_stale) {
      has_changed = true;
      cache.forget_cached(tensor);
      invocation.call.replace(slot, host_copy(tensor));
    }
  }
  return has_changed;
}

void observe_live(LiveCall& call, const Invocation& invocation, Observation& observation) {
  const std::vector<Slot> slots = invocation.call.slots();
  observation.results.resize(call.results.size());
  for (size_t index = 0; index < call.results.size(); ++index) {
    Observation::Returned& result = observation.results[index];
    result.value = call.value_of(index);
    const std::optional<size_t> on_cpu = std::exchange(result.shares, {});
    for (size_t slot = 0; call.results[index].isTensor() && result.value.defined() && slot < slots.size();
         ++slot) {
      if ((!result.shares || result.shares != on_cpu) && result.value.numel() > 0 &&
          share_storage(call.results[index].toTensor(), call.tensor(slots[slot]))) {
        result.shares = observation.arguments[slot].buffer;
      }
    }
  }
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    Observation::Buffer& buffer = observation.buffers[observation.arguments[slot].buffer];
    const at::Tensor tensor = call.tensor(slots[slot]);
    const at::Tensor before = invocation.call.tensor(slots[slot]);
    // Each input has a buffer of its own here, so a write to one does not show in another.
    const bool may_differ =
        !invocation.call.is_written(slots[slot].argument) && shares_with_written(call, tensor);
    if (buffer.after.defined() && !may_differ && invocation.find_read_only(before) == nullptr &&
        tensor.sizes() == before.sizes() && tensor.strides() == before.strides()) {
      buffer.after = whole_of(host_copy(tensor));
    }
  }
}

bool makes_same_views(const LiveCall& call, c10::Device other_side) {
  if (call.arguments.empty() || !call.arguments.front().isTensor()) {
    return false;
  }
  const at::Tensor& self = call.arguments.front().toTensor();
  // Nothing touches the memory, which the CPU need not even have.
  const auto span = static_cast<int64_t>(
      at::detail::computeStorageNbytes(self.sizes(), self.strides(), 1, self.storage_offset()));
  const int64_t count = self.has_storage()
                            ? std::max(span, static_cast<int64_t>(self.storage().nbytes() / self.itemsize()))
                            : span;
  at::Tensor other = at::empty({count}, at::dtype(self.dtype()).device(other_side));
  Values stack = call.arguments;
  stack.front() = view_like(other, self);
  call.op.callBoxed(stack);
  std::vector<at::Tensor> views;
  for (const c10::IValue& value : stack) {
    for_each_result(value, [&](const c10::IValue& item) { views.push_back(as_tensor(item)); });
  }
  return std::ranges::equal(views, call.results, [&](const at::Tensor& view, const c10::IValue& result) {
    const at::Tensor own = as_tensor(result);
    return view.defined() && own.defined() && share_storage(view, other) && share_storage(own, self) &&
           view.sizes() == own.sizes() && view.strides() == own.strides() && view.dtype() == own.dtype() &&
           view.storage_offset() == own.storage_offset() && view.is_conj() == own.is_conj() &&
           view.is_neg() == own.is_neg();
  });
}

std::string describe_ranges(const Call& call) {
  constexpr size_t most_named = 8;
  std::vector<std::string> parts;
  for (const Slot& slot : call.slots()) {
    const at::Tensor tensor = call.tensor(slot);
    if (tensor.numel() == 0 || tensor.scalar_type() == at::kBool || call.parameter(slot.argument).is_out() ||
        parts.size() == most_named) {
      continue;
    }
    const at::Tensor numbers = (tensor.is_complex() ? tensor.abs() : tensor).to(at::kFloat);
    const at::Tensor is_nan = numbers.isnan();
    const bool has_nan = is_nan.any().item<bool>();
    const at::Tensor others = has_nan ? numbers.masked_select(is_nan.logical_not()) : numbers;
    parts.push_back(call.label(slot) +
                    (others.numel() == 0
                         ? " all NaN"
                         : " from " + rounded_text(others.min().item<double>()) + " to " +
                               rounded_text(others.max().item<double>()) + (has_nan ? ", with NaN" : "")));
  }
  return join(parts, "; ");
}

}  // namespace conform
