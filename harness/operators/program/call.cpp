#include "harness/operators/program/call.h"

#include <ATen/ScalarOps.h>
#include <ATen/ops/_neg_view.h>
#include <ATen/ops/empty.h>

#include <cstring>

namespace conform {

c10::IValue Call::named(std::string_view name) const {
  const std::optional<int> index = op.schema().argumentIndexWithName(name);
  return index ? arguments[*index] : c10::IValue();
}

std::vector<Slot> Call::slots() const {
  std::vector<Slot> slots;
  const auto add = [&](const c10::IValue& value, const Slot& slot) {
    if (value.isTensor() && value.toTensor().defined() && !is_python_number(value.toTensor())) {
      slots.push_back(slot);
    }
  };
  for (size_t argument = 0; argument < arguments.size(); ++argument) {
    if (on_host[argument]) {
      continue;
    }
    const c10::IValue& value = arguments[argument];
    add(value, {argument});
    for (size_t item = 0; value.isList() && item < value.toListRef().size(); ++item) {
      add(value.toListRef()[item], {argument, item});
    }
  }
  return slots;
}

at::Tensor tensor_in(const Values& arguments, const Slot& slot) {
  const c10::IValue& value = arguments[slot.argument];
  return (slot.item ? value.toListRef()[*slot.item] : value).toTensor();
}

void Call::replace(const Slot& slot, const at::Tensor& tensor) {
  c10::IValue& value = arguments[slot.argument];
  if (!slot.item) {
    value = tensor;
    return;
  }
  const c10::impl::GenericList list = value.toList().copy();
  list.set(*slot.item, tensor);
  value = list;
}

std::string Call::label(const Slot& slot) const {
  return "'" + parameter(slot.argument).name() + (slot.item ? "[" + std::to_string(*slot.item) + "]" : "") +
         "'";
}

int64_t Call::elements() const {
  int64_t count = 0;
  for (const c10::IValue& value : arguments) {
    for_each_tensor(value, [&](const at::Tensor& tensor) { count += tensor.numel(); });
  }
  return count;
}

int64_t Call::largest() const {
  int64_t most = 0;
  for (const c10::IValue& value : arguments) {
    for_each_tensor(value, [&](const at::Tensor& tensor) { most = std::max(most, tensor.numel()); });
  }
  return most;
}

int64_t Invocation::largest() const {
  int64_t most = call.largest();
  for (const Slot& slot : tiling ? call.slots() : std::vector<Slot>()) {
    if (const at::Tensor tensor = call.tensor(slot); dimension_of_size(tensor, tiling->period)) {
      most = std::max(most, tensor.numel() / tiling->period * tiling->length);
    }
  }
  return most;
}

const Invocation::ReadOnly* Invocation::find_read_only(const at::Tensor& host) const {
  const auto found =
      std::ranges::find_if(read_only, [&](const ReadOnly& input) { return share_storage(input.host, host); });
  return found == read_only.end() ? nullptr : &*found;
}

std::optional<int64_t> dimension_of_size(const at::Tensor& tensor, int64_t size) {
  const at::IntArrayRef sizes = tensor.defined() ? tensor.sizes() : at::IntArrayRef();
  const auto* const found = std::ranges::find(sizes, size);
  return found == sizes.end() ? std::nullopt : std::optional(found - sizes.begin());
}

at::Tensor tiled(const at::Tensor& period, at::IntArrayRef sizes) {
  at::Tensor tensor = at::empty(sizes, period.dtype());
  auto* const bytes = static_cast<char*>(tensor.mutable_data_ptr());
  for (size_t done = 0; done < tensor.nbytes(); done += period.nbytes()) {
    std::memcpy(bytes + done, period.const_data_ptr(), std::min(period.nbytes(), tensor.nbytes() - done));
  }
  return tensor;
}

std::string name_of_operator(const c10::OperatorName& name) {
  return name.overload_name.empty() ? name.name : name.name + "." + name.overload_name;
}

std::optional<c10::OperatorHandle> find_operator(const std::string& name) {
  const size_t dot = name.find('.');
  const std::string overload = dot == std::string::npos ? "" : name.substr(dot + 1);
  return c10::Dispatcher::singleton().findSchema(
      {name.substr(0, dot), overload == "default" ? "" : overload});
}

at::Tensor python_number(const at::Scalar& value) { return at::native::wrapped_scalar_tensor(value); }

at::Tensor as_tensor(const c10::IValue& value) {
  return value.isTensor()   ? value.toTensor()
         : value.isScalar() ? c10::scalar_to_tensor(value.toScalar())
                            : at::Tensor();
}

bool is_python_number(const at::Tensor& tensor) { return tensor.unsafeGetTensorImpl()->is_wrapped_number(); }

at::Tensor buffer_of(const at::Tensor& tensor) {
  at::Tensor buffer = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(tensor.storage()), c10::DispatchKeySet(c10::DispatchKey::CPU), tensor.dtype());
  buffer.unsafeGetTensorImpl()->set_sizes_contiguous(
      {static_cast<int64_t>(tensor.storage().nbytes() / tensor.itemsize())});
  return buffer;
}

bool same_bits(const at::Tensor& left, const at::Tensor& right) {
  return left.nbytes() == right.nbytes() &&
         (left.nbytes() == 0 || left.const_data_ptr() == right.const_data_ptr() ||
          std::memcmp(left.const_data_ptr(), right.const_data_ptr(), left.nbytes()) == 0);
}

bool share_storage(const at::Tensor& left, const at::Tensor& right) {
  return left.has_storage() && right.has_storage() && left.storage().is_alias_of(right.storage());
}

at::Tensor view_like(const at::Tensor& buffer, const at::Tensor& like) {
  at::Tensor view = buffer.as_strided(like.sizes(), like.strides(), like.storage_offset());
  view = like.is_conj() ? view.conj() : view;
  return like.is_neg() ? at::_neg_view(view) : view;
}

Call map_buffers(const Call& call, const std::function<at::Tensor(const at::Tensor&)>& change) {
  struct Mapped {
    at::Tensor tensor;
    at::Tensor buffer;
    at::Tensor view;
  };
  std::vector<Mapped> seen;
  Call mapped = call;
  for (c10::IValue& value : mapped.arguments) {
    value = map_tensors(value, [&](const at::Tensor& tensor) {
      at::Tensor buffer;
      for (const Mapped& earlier : seen) {
        if (earlier.tensor.is_same(tensor)) {
          return earlier.view;
        }
        buffer = share_storage(earlier.tensor, tensor) && earlier.tensor.dtype() == tensor.dtype()
                     ? earlier.buffer
                     : buffer;
      }
      if (is_python_number(tensor)) {
        return tensor;
      }
      buffer = buffer.defined() ? buffer : change(buffer_of(tensor));
      return seen.emplace_back(Mapped{tensor, buffer, view_like(buffer, tensor)}).view;
    });
  }
  return mapped;
}

at::Tensor packed(const at::Tensor& tensor) {
  return at::empty(tensor.sizes(), tensor.dtype()).copy_(tensor);
}

bool is_plain(const at::Tensor& tensor) {
  int64_t stride = 1;
  for (int64_t dimension = tensor.dim(); dimension-- > 0;) {
    if (tensor.stride(dimension) != stride) {
      return false;
    }
    stride *= std::max<int64_t>(tensor.size(dimension), 1);
  }
  return tensor.storage_offset() == 0 && tensor.storage().nbytes() == tensor.nbytes();
}

}  // namespace conform
