#include "harness/numerics/layout.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <numeric>

#include "harness/base/errors.h"

namespace conform {
namespace {

using Sizes = std::vector<int64_t>;

/// A slice of one dimension, with room before and after it.
Layout sliced(const Sizes& sizes, size_t dimension, int64_t step) {
  Sizes parent = sizes;
  const int64_t span = sizes[dimension] * step;
  parent[dimension] = span + 3;
  return {parent, [=](const at::Tensor& tensor) {
            return tensor.slice(static_cast<int64_t>(dimension), 1, 1 + span, step);
          }};
}

/// `inner`, with its dimensions in the opposite order in memory.
Layout reversed(const Layout& inner) {
  Sizes order(inner.parent_sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  return {Sizes(inner.parent_sizes.rbegin(), inner.parent_sizes.rend()),
          [=](const at::Tensor& tensor) { return inner.view(tensor.permute(order)); }};
}

}  // namespace

std::string Layout::describe() const {
  const at::Tensor example = view(at::empty(parent_sizes, at::kByte));
  return c10::str("sizes ", example.sizes(), ", strides ", example.strides(), ", offset ",
                  example.storage_offset(), ", parent ", at::IntArrayRef(parent_sizes));
}

Sizes wide_dimensions(at::IntArrayRef sizes) {
  Sizes wide;
  for (int64_t dimension = 0; dimension < std::ssize(sizes); ++dimension) {
    if (sizes[dimension] > 1) {
      wide.push_back(dimension);
    }
  }
  return wide;
}

Layout layout_of(LayoutKind kind, at::IntArrayRef sizes) {
  const Sizes shape = sizes.vec();
  const Sizes wide = wide_dimensions(sizes);
  Layout whole = {shape, [](const at::Tensor& tensor) { return tensor; }};
  if (shape.empty() && kind != LayoutKind::contiguous) {
    return {{4}, [](const at::Tensor& tensor) { return tensor.select(0, 2); }};
  }
  Sizes parent = shape;
  switch (kind) {
    case LayoutKind::offset:
      return sliced(shape, 0, 1);
    case LayoutKind::unaligned: {
      // Room for a vector that is written past the end.
      constexpr int64_t after = 16;
      const int64_t count = c10::multiply_integers(shape);
      return {{3 + count + after},
              [=](const at::Tensor& tensor) { return tensor.narrow(0, 3, count).view(shape); }};
    }
    case LayoutKind::column_slice:
    case LayoutKind::stepped:
      return sliced(shape, shape.size() - 1, kind == LayoutKind::stepped ? 2 : 1);
    case LayoutKind::swapped: {
      const int64_t last = wide.empty() ? 0 : wide.back();
      const int64_t before = wide.size() < 2 ? last : wide[wide.size() - 2];
      std::swap(parent[before], parent[last]);
      return {parent, [=](const at::Tensor& tensor) { return tensor.transpose(before, last); }};
    }
    case LayoutKind::transposed:
      return reversed(whole);
    case LayoutKind::transposed_slice:
      return reversed(sliced(shape, 0, 1));
    case LayoutKind::channels_last:
      if (shape.size() < 2) {
        throw HarnessError(c10::str("there is no layout 'channels_last' for sizes ", sizes));
      }
      std::rotate(parent.begin() + 1, parent.begin() + 2, parent.end());
      return {parent, [](const at::Tensor& tensor) { return tensor.movedim(-1, 1); }};
    case LayoutKind::channel_slice: {
      const Layout slice = sliced(shape, std::min<size_t>(1, shape.size() - 1), 1);
      const Layout outer = layout_of(LayoutKind::channels_last, slice.parent_sizes);
      return {outer.parent_sizes, [=](const at::Tensor& tensor) { return slice.view(outer.view(tensor)); }};
    }
    case LayoutKind::broadcast:
      parent[wide.empty() ? 0 : wide.front()] = 1;
      return {parent, [=](const at::Tensor& tensor) { return tensor.expand(shape); }};
    default:
      return whole;
  }
}

Layout layout_named(const std::string& name, at::IntArrayRef sizes) {
  const std::optional<LayoutKind> kind = parse_name<LayoutKind>(name);
  if (!kind) {
    throw HarnessError(c10::str("there is no layout '", name, "' for sizes ", sizes));
  }
  return layout_of(*kind, sizes);
}

}  // namespace conform
