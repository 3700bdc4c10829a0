#include "harness/operators/generate/reshaping.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/_neg_view.h>
#include <ATen/ops/empty.h>

#include <numeric>

namespace conform {
namespace {

using at::Tensor;
using Sizes = std::vector<int64_t>;

constexpr int64_t kGuard = 16;

/// The dimensions from outermost to innermost; empty when the arrangement does not apply.
std::optional<Sizes> order_for(at::IntArrayRef sizes, Arrangement arrangement) {
  Sizes order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  Sizes wide;
  std::ranges::copy_if(order, std::back_inserter(wide),
                       [&](int64_t dimension) { return sizes[dimension] > 1; });
  switch (arrangement) {
    case Arrangement::transposed:
      if (wide.size() < 2) {
        return std::nullopt;
      }
      std::swap(order[wide.back()], order[wide[wide.size() - 2]]);
      return order;
    case Arrangement::permuted:
      std::ranges::reverse(order);
      return wide.size() < 3 ? std::nullopt : std::optional(order);
    case Arrangement::channels_last:
      // With one channel only the strides would differ, and some CPU kernels trip over those.
      if ((sizes.size() != 4 && sizes.size() != 5) || sizes[1] == 1) {
        return std::nullopt;
      }
      std::rotate(order.begin() + 1, order.begin() + 2, order.end());
      return order;
    case Arrangement::gapped:
      return wide.empty() ? std::nullopt : std::optional(order);
    case Arrangement::padded:
      return wide.empty() || wide.front() + 1 == std::ssize(sizes) ? std::nullopt : std::optional(order);
    default:
      return order;
  }
}

bool states_shape(const std::string& name) {
  return name == "size" || name == "shape" || name == "normalized_shape" || name == "input_sizes";
}

void add_once(std::vector<Axis>& axes, const Axis& axis) {
  if (axis.size > 1 && std::ranges::find(axes, axis) == axes.end()) {
    axes.push_back(axis);
  }
}

Sizes changed(at::IntArrayRef sizes, const Axis& axis, int64_t length) {
  Sizes result = sizes.vec();
  for (int64_t dimension = 0; dimension < std::ssize(sizes); ++dimension) {
    result[dimension] = axis.holds(dimension, sizes) ? length : sizes[dimension];
  }
  return result;
}

}  // namespace

const char* describe(Arrangement arrangement) {
  return std::array{"transposed",    "permuted",  "gapped",         "in padded rows",   "at an offset",
                    "channels-last", "broadcast", "lazily negated", "lazily conjugated"}
      .at(static_cast<size_t>(arrangement));
}

Tensor sentinels(at::IntArrayRef sizes, at::ScalarType dtype) {
  return at::empty(sizes, dtype).fill_(dtype == at::kBool ? 1 : 77);
}

std::optional<Tensor> arranged(const Tensor& tensor, Arrangement arrangement) {
  const at::IntArrayRef sizes = tensor.sizes();
  const std::optional<Sizes> order = order_for(sizes, arrangement);
  if (!order || tensor.numel() == 0) {
    return std::nullopt;
  }
  const auto fresh = [](const Tensor& values) {
    return at::empty(values.sizes(), values.dtype()).copy_(values);
  };
  if (arrangement == Arrangement::negated) {
    return tensor.is_floating_point() || tensor.is_complex()
               ? std::optional(at::_neg_view(fresh(tensor.neg())))
               : std::nullopt;
  }
  if (arrangement == Arrangement::conjugated) {
    return tensor.is_complex() ? std::optional(fresh(tensor.conj()).conj()) : std::nullopt;
  }
  if (arrangement == Arrangement::broadcast) {
    const auto* const wide = std::ranges::find_if(sizes, [](int64_t size) { return size > 1; });
    return wide == sizes.end()
               ? std::nullopt
               : std::optional(fresh(tensor.narrow(wide - sizes.begin(), 0, 1)).expand(sizes));
  }
  Sizes strides(sizes.size());
  int64_t extent = arrangement == Arrangement::gapped ? 2 : 1;
  for (auto dimension = order->rbegin(); dimension != order->rend(); ++dimension) {
    strides[*dimension] = extent;
    extent *=
        sizes[*dimension] + (arrangement == Arrangement::padded && dimension == order->rbegin() ? 3 : 0);
  }
  const int64_t offset = arrangement == Arrangement::offset ? 3 : 0;
  const Tensor buffer = sentinels({offset + extent + (offset > 0 ? kGuard : 0)}, tensor.scalar_type());
  if (at::isIntegralType(tensor.scalar_type(), /*includeBool=*/false)) {
    // These may be indices, and a misread one should give a wrong result rather than a wild access.
    buffer.fill_(tensor.max());
  }
  return buffer.as_strided(sizes, strides, offset).copy_(tensor);
}

Tensor resampled(const Tensor& like, at::IntArrayRef sizes, at::Generator& generator) {
  if (like.is_floating_point()) {
    const Tensor values = like.to(at::kDouble).contiguous();
    const auto* const first = values.const_data_ptr<double>();
    const auto [least, most] = std::minmax_element(first, first + values.numel());
    const auto is_fraction = [](double value) { return value != std::floor(value); };
    const auto is_tame = [](double value) { return std::abs(value) < 1e30; };
    if (std::any_of(first, first + values.numel(), is_fraction) &&
        std::all_of(first, first + values.numel(), is_tame)) {
      return at::empty(sizes, at::kFloat).uniform_(*least, *most, generator).to(like.scalar_type());
    }
  }
  return like.resolve_conj().resolve_neg().take(
      at::empty(sizes, at::kLong).random_(0, like.numel(), generator));
}

bool Axis::holds(int64_t dimension, at::IntArrayRef sizes) const {
  const int64_t wanted =
      where == Where::first ? 0 : std::ssize(sizes) - (where == Where::last ? 1 : from_end);
  return sizes[dimension] == size && (where == Where::anywhere || dimension == wanted);
}

std::vector<Axis> axes_of(const Call& call) {
  std::vector<Sizes> shapes;
  for (const Slot& slot : call.slots()) {
    shapes.push_back(call.tensor(slot).sizes().vec());
  }
  if (const c10::IValue size = call.named("size"); size.isIntList()) {
    shapes.push_back(size.toIntVector());
  }
  std::vector<Axis> axes;
  if (!shapes.empty() && !shapes.front().empty()) {
    const Sizes& lead = shapes.front();
    c10::IValue dim = call.named("dim");
    dim = dim.isIntList() && !dim.toIntList().empty() ? c10::IValue(dim.toIntList().get(0)) : dim;
    const int64_t from_end = !dim.isInt()      ? 0
                             : dim.toInt() < 0 ? -dim.toInt()
                                               : std::ssize(lead) - dim.toInt();
    if (from_end > 1 && from_end <= std::ssize(lead)) {
      add_once(axes, {lead[lead.size() - from_end], Axis::Where::at_dim, from_end});
    }
    add_once(axes, {lead.back(), Axis::Where::last});
    add_once(axes, {lead.front(), Axis::Where::first});
  }
  for (const Sizes& shape : shapes) {
    std::for_each(shape.rbegin(), shape.rend(), [&](int64_t size) { add_once(axes, {size}); });
  }
  return axes;
}

std::optional<Call> with_length(const Call& call, const Axis& axis, int64_t length, int64_t most_elements,
                                const std::function<Tensor(const Tensor&, at::IntArrayRef)>& remake) {
  Call result = call;
  bool differs = false;
  double elements = 0;
  const auto admit = [&](const Sizes& sizes) {
    differs = true;
    elements += std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
    return elements <= static_cast<double>(most_elements);
  };
  for (const Slot& slot : call.slots()) {
    const Tensor tensor = call.tensor(slot);
    if (const Sizes sizes = changed(tensor.sizes(), axis, length); sizes != tensor.sizes()) {
      if (!admit(sizes) || tensor.numel() == 0) {
        return std::nullopt;
      }
      result.replace(slot, remake(tensor, sizes));
    }
  }
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    if (call.arguments[index].isIntList() && states_shape(call.parameter(index).name())) {
      const Sizes before = call.arguments[index].toIntVector();
      const Sizes sizes = changed(before, axis, length);
      if (sizes != before && !admit(sizes)) {
        return std::nullopt;
      }
      result.arguments[index] = sizes;
    }
  }
  return differs ? std::optional(result) : std::nullopt;
}

}  // namespace conform
