#include "harness/operators/generate/reshaping.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty.h>

#include <numeric>

#include "harness/base/lists.h"

namespace conform {
namespace {

using at::Tensor;
using Sizes = std::vector<int64_t>;

void add_axis(std::vector<Axis>& axes, const Axis& axis) {
  if (axis.size > 1) {
    add_once(axes, axis);
  }
}

Sizes changed(at::IntArrayRef sizes, const Axis& axis, int64_t length) {
  Sizes result = sizes.vec();
  for (int64_t dimension = 0; dimension < std::ssize(sizes); ++dimension) {
    const int64_t wanted = axis.dimension.value_or(dimension);
    const bool holds =
        sizes[dimension] == axis.size && (wanted == dimension || wanted == dimension - std::ssize(sizes));
    result[dimension] = holds ? length : sizes[dimension];
  }
  return result;
}

}  // namespace

bool makes_a_difference(LayoutKind kind, at::IntArrayRef sizes) {
  const Sizes wide = wide_dimensions(sizes);
  switch (kind) {
    case LayoutKind::swapped:
    case LayoutKind::transposed_slice:
      return wide.size() >= 2;
    case LayoutKind::transposed:
      return wide.size() >= 3;
    case LayoutKind::channels_last:
    case LayoutKind::channel_slice:
      // With one channel only the strides would differ, and some CPU kernels trip over those.
      return (sizes.size() == 4 || sizes.size() == 5) && sizes[1] > 1;
    case LayoutKind::column_slice:
      return !wide.empty() && wide.front() + 1 < std::ssize(sizes);
    default:
      return kind == LayoutKind::unaligned || !wide.empty();
  }
}

bool states_shape(const std::string& name) {
  return name == "size" || name == "shape" || name == "normalized_shape" || name.starts_with("input_size");
}

bool names_dimensions(const std::string& name) {
  return name.starts_with("dim") || name.starts_with("axis") || name.ends_with("_dim") || name == "source" ||
         name == "destination";
}

Tensor sentinels(at::IntArrayRef sizes, at::ScalarType dtype) {
  return at::empty(sizes, dtype).fill_(dtype == at::kBool ? 1 : 77);
}

std::optional<Tensor> laid_out(const Tensor& tensor, LayoutKind kind) {
  if (tensor.numel() == 0 || !makes_a_difference(kind, tensor.sizes())) {
    return std::nullopt;
  }
  const Layout layout = layout_of(kind, tensor.sizes());
  if (kind == LayoutKind::broadcast) {
    return layout.view(packed(tensor.as_strided(layout.parent_sizes, tensor.strides())));
  }
  const Tensor parent = sentinels(layout.parent_sizes, tensor.scalar_type());
  if (at::isIntegralType(tensor.scalar_type(), /*includeBool=*/false)) {
    // These may be indices, and a misread one should give a wrong result rather than a wild access.
    parent.fill_(tensor.max());
  }
  return layout.view(parent).copy_(tensor);
}

Tensor resampled(const Tensor& like, at::IntArrayRef sizes, at::Generator& generator) {
  const int64_t count = c10::multiply_integers(sizes);
  const Sizes drawn_sizes = count >= kLeastPeriodic ? Sizes{kPeriod} : sizes.vec();
  const auto whole = [&](const Tensor& drawn) {
    return count >= kLeastPeriodic ? tiled(drawn, sizes) : drawn;
  };
  if (like.is_floating_point()) {
    const Tensor values = like.to(at::kDouble).contiguous();
    const auto* const first = values.const_data_ptr<double>();
    const auto [least, most] = std::minmax_element(first, first + values.numel());
    const auto is_fraction = [](double value) { return value != std::floor(value); };
    const auto is_tame = [](double value) { return std::abs(value) < 1e30; };
    if (std::any_of(first, first + values.numel(), is_fraction) &&
        std::all_of(first, first + values.numel(), is_tame)) {
      Tensor drawn =
          whole(at::empty(drawn_sizes, at::kFloat).uniform_(*least, *most, generator).to(like.scalar_type()));
      // With the extremes last, a maximum or minimum that stops early is never right by chance.
      if (constexpr int64_t longer_than_a_block = 4096; count > longer_than_a_block) {
        drawn.view(-1)[-1].fill_(*most);
        drawn.view(-1)[-2].fill_(*least);
      }
      return drawn;
    }
  }
  return whole(like.resolve_conj().resolve_neg().take(
      at::empty(drawn_sizes, at::kLong).random_(0, like.numel(), generator)));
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
      add_axis(axes, {lead[lead.size() - from_end], -from_end});
    }
    add_axis(axes, {lead.back(), -1});
    add_axis(axes, {lead.front(), 0});
  }
  for (const Sizes& shape : shapes) {
    std::for_each(shape.rbegin(), shape.rend(), [&](int64_t size) { add_axis(axes, {size}); });
  }
  return axes;
}

std::optional<Call> with_length(const Call& call, const Axis& axis, int64_t length, int64_t most_elements,
                                const std::function<Tensor(const Tensor&, at::IntArrayRef)>& remake,
                                at::ArrayRef<size_t> only) {
  Call result = call;
  bool differs = false;
  double elements = 0;
  const auto admit = [&](const Sizes& sizes) {
    differs = true;
    elements += std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
    return elements <= static_cast<double>(most_elements);
  };
  size_t position = 0;
  for (const Slot& slot : call.slots()) {
    if (std::ranges::count(only, position++) == 0 && !only.empty()) {
      continue;
    }
    const Tensor tensor = call.tensor(slot);
    if (const Sizes sizes = changed(tensor.sizes(), axis, length); sizes != tensor.sizes()) {
      if (!admit(sizes) || tensor.numel() == 0) {
        return std::nullopt;
      }
      result.replace(slot, remake(tensor, sizes));
    }
  }
  for (size_t index = 0; only.empty() && index < call.arguments.size(); ++index) {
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
