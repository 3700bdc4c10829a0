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

Layout layout_named(const std::string& name, at::IntArrayRef sizes) {
  const Sizes shape = sizes.vec();
  Layout whole = {shape, [](const at::Tensor& tensor) { return tensor; }};
  if (name == "contiguous") {
    return whole;
  }
  if (shape.empty()) {
    return {{4}, [](const at::Tensor& tensor) { return tensor.select(0, 2); }};
  }
  if (name == "offset") {
    return sliced(shape, 0, 1);
  }
  if (name == "column_slice" || name == "stepped") {
    return sliced(shape, shape.size() - 1, name == "stepped" ? 2 : 1);
  }
  if (name == "transposed") {
    return reversed(whole);
  }
  if (name == "transposed_slice") {
    return reversed(sliced(shape, 0, 1));
  }
  if (name == "channels_last" && shape.size() >= 2) {
    Sizes parent = shape;
    std::rotate(parent.begin() + 1, parent.begin() + 2, parent.end());
    return {parent, [](const at::Tensor& tensor) { return tensor.movedim(-1, 1); }};
  }
  if (name == "broadcast") {
    Sizes parent = shape;
    parent[0] = 1;
    return {parent, [=](const at::Tensor& tensor) { return tensor.expand(shape); }};
  }
  throw HarnessError(c10::str("there is no layout '", name, "' for sizes ", sizes));
}

}  // namespace conform
