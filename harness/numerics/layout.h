#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <string>
#include <vector>

namespace conform {

/// A named way for a view to lie inside a contiguous parent. Applying it to a host parent and to its upload
/// gives twins, whose parents can be compared whole. It is built from view operators, so it needs no storage.
struct Layout {
  std::vector<int64_t> parent_sizes;
  std::function<at::Tensor(const at::Tensor&)> view;

  /// The view's sizes, strides and offset, for a step's label.
  std::string describe() const;
};

/// The layout of a view with these sizes:
///   contiguous         the whole parent
///   offset             contiguous, with elements before and after
///   column_slice       padded rows, at an offset
///   stepped            every other element of the last dimension, at an offset
///   transposed         dimensions reversed, with no gaps
///   transposed_slice   dimensions reversed, with gaps and an offset
///   channels_last      the second dimension innermost, with no gaps
///   broadcast          the first dimension repeated, with stride 0; not for writing
/// Without dimensions, only `contiguous` has no offset. Throws HarnessError for another name.
Layout layout_named(const std::string& name, at::IntArrayRef sizes);

}  // namespace conform
