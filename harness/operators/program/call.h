#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <bitset>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/numerics/layout.h"

namespace conform {

using Values = std::vector<c10::IValue>;

/// Where a tensor is among a call's arguments.
struct Slot {
  size_t argument = 0;
  std::optional<size_t> item;  ///< In a list.
};

/// Whether the schema says that the operator writes to it.
inline bool is_written(const c10::Argument& parameter) {
  return parameter.alias_info() != nullptr && parameter.alias_info()->isWrite();
}

at::Tensor tensor_in(const Values& arguments, const Slot& slot);

/// An overload and its arguments, whose tensors are on the CPU with the layout, lazy bits and shared storage
/// that both sides must see. Nothing writes to them, so copies of a call may share them.
struct Call {
  static constexpr size_t kMostArguments = 128;

  c10::OperatorHandle op;
  Values arguments;
  std::bitset<kMostArguments> on_host;  ///< Arguments whose tensors stay on the CPU.
  std::optional<Values> returns;        ///< The results, when no CPU operator gives them.
  bool raises = false;
  bool is_live = false;  ///< A running program made it, so no size is too large.

  const c10::Argument& parameter(size_t argument) const { return op.schema().arguments()[argument]; }
  /// None when the schema has no argument of that name.
  c10::IValue named(std::string_view name) const;
  bool is_written(size_t argument) const { return conform::is_written(parameter(argument)); }

  /// The tensors that go to the device: not those of `on_host`, nor Python numbers.
  std::vector<Slot> slots() const;
  at::Tensor tensor(const Slot& slot) const { return tensor_in(arguments, slot); }
  void replace(const Slot& slot, const at::Tensor& tensor);
  /// "'other'" or "'tensors[1]'".
  std::string label(const Slot& slot) const;
  int64_t elements() const;
  /// The elements of its largest tensor.
  int64_t largest() const;
};

/// Makes one axis of a small call far longer, so that the CPU's results for the small call serve for it.
struct Tiling {
  int64_t period = 0;  ///< The size of the axis in the small call. No other dimension has it.
  int64_t length = 0;
  bool pads = false;  ///< The values stand once, after zeros. Otherwise they repeat.
};

/// A call and what is done around it: what a program comes to once its tensors are made.
struct Invocation {
  /// The elements of the largest tensor that the device is given.
  int64_t largest() const;

  Call call;
  std::vector<size_t> leaves;  ///< The slots whose gradients are taken.
  LayoutKind upstream = LayoutKind::contiguous;
  bool writes_through = false;  ///< Overwrites the results, so that a view's base shows it.
  bool on_other_device = false;
  bool second_derivatives = false;
  std::optional<at::ScalarType> retyped;  ///< The dtype of its data, when that is not the case's.
  bool judges_only_nan = false;           ///< An input has NaN, and devices differ on how far it spreads.

  /// A large input that the call only reads. The CPU does not copy it, and the device's is not read back.
  struct ReadOnly {
    at::Tensor host;
    at::Tensor uploaded;  ///< Its storage, where the device has that already.
  };
  std::vector<ReadOnly> read_only;
  const ReadOnly* find_read_only(const at::Tensor& host) const;

  // Only the device does these.
  std::optional<Tiling> tiling;
  std::vector<int64_t> poisoned_blocks;  ///< So many floats are set to NaN and freed before the call.
  std::vector<Call> earlier;
  int64_t repeats = 1;
  bool two_threads = false;  ///< Another thread keeps making the last of `earlier` meanwhile.
};

/// A large tensor repeats a prime number of values, which is quick to make and short to print. Its last two
/// elements may differ from that.
inline constexpr int64_t kPeriod = 4093;
inline constexpr int64_t kLeastPeriodic = int64_t{1} << 15;

/// A contiguous tensor that repeats a flat one.
at::Tensor tiled(const at::Tensor& period, at::IntArrayRef sizes);

/// The first dimension of that size. Nothing for an undefined tensor.
std::optional<int64_t> dimension_of_size(const at::Tensor& tensor, int64_t size);

/// "aten::add.Tensor" or "aten::abs".
std::string name_of_operator(const c10::OperatorName& name);
std::optional<c10::OperatorHandle> find_operator(const std::string& name);

/// What PyTorch makes of a Python number that is given for a tensor.
at::Tensor python_number(const at::Scalar& value);
bool is_python_number(const at::Tensor& tensor);

/// The whole storage of a tensor, as a flat tensor of its dtype with no lazy bit.
at::Tensor buffer_of(const at::Tensor& tensor);
/// Whether it is its storage, element for element, with the usual strides.
bool is_plain(const at::Tensor& tensor);

/// The view of `buffer` that has the sizes, strides, offset and lazy bits of `like`.
at::Tensor view_like(const at::Tensor& buffer, const at::Tensor& like);

/// The call with `change` applied to each storage, as a flat tensor. Layouts and sharing stay.
Call map_buffers(const Call& call, const std::function<at::Tensor(const at::Tensor&)>& change);

/// Of contiguous tensors.
bool same_bits(const at::Tensor& left, const at::Tensor& right);

bool share_storage(const at::Tensor& left, const at::Tensor& right);
inline bool has_lazy_bit(const at::Tensor& tensor) { return tensor.is_conj() || tensor.is_neg(); }

/// A contiguous copy, in a storage of its own.
at::Tensor packed(const at::Tensor& tensor);

/// Calls `visit` for each defined tensor in a value, in lists too.
template <typename Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) {
      visit(value.toTensor());
    }
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) {
      for_each_tensor(item, visit);
    }
  }
}

/// Calls `visit` for a result, or for each item of one that is a list.
template <typename Visit>
void for_each_result(const c10::IValue& value, const Visit& visit) {
  if (!value.isList()) {
    visit(value);
    return;
  }
  for (const c10::IValue& item : value.toListRef()) {
    visit(item);
  }
}

/// A number becomes a tensor with no dimensions, and None an undefined one.
at::Tensor as_tensor(const c10::IValue& value);

/// The value with `change` applied to each defined tensor. Lists are copied.
template <typename Change>
c10::IValue map_tensors(const c10::IValue& value, const Change& change) {
  if (value.isTensor()) {
    return value.toTensor().defined() ? c10::IValue(change(value.toTensor())) : value;
  }
  if (!value.isTensorList() && !value.isOptionalTensorList()) {
    return value;
  }
  c10::impl::GenericList list(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) {
    list.push_back(map_tensors(item, change));
  }
  return list;
}

}  // namespace conform
