#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <string>
#include <vector>

#include "harness/base/names.h"

namespace conform {

/// A named way for a view to lie inside a contiguous parent. Applying it to a host parent and to its upload
/// gives twins, whose parents can be compared whole. It is built from view operators, so it needs no storage.
struct Layout {
  std::vector<int64_t> parent_sizes;
  std::function<at::Tensor(const at::Tensor&)> view;

  /// The view's sizes, strides and offset, for a step's label.
  std::string describe() const;
};

enum class LayoutKind {
  contiguous,        ///< The whole parent.
  offset,            ///< Contiguous, with whole rows before and after.
  unaligned,         ///< Contiguous, three elements into a flat parent.
  column_slice,      ///< Padded rows, at an offset.
  stepped,           ///< Every other element of the last dimension, at an offset.
  swapped,           ///< The last two dimensions that are longer than one change places, with no gaps.
  transposed,        ///< Dimensions reversed, with no gaps.
  transposed_slice,  ///< Dimensions reversed, with gaps and an offset.
  channels_last,     ///< The second dimension innermost, with no gaps.
  channel_slice,     ///< Some of the channels of such a tensor.
  broadcast,  ///< The first dimension that is longer than one is repeated, with stride 0. Not for writing.
};
NLOHMANN_JSON_SERIALIZE_ENUM(LayoutKind, {{LayoutKind::contiguous, "contiguous"},
                                          {LayoutKind::offset, "offset"},
                                          {LayoutKind::unaligned, "unaligned"},
                                          {LayoutKind::column_slice, "column_slice"},
                                          {LayoutKind::stepped, "stepped"},
                                          {LayoutKind::swapped, "swapped"},
                                          {LayoutKind::transposed, "transposed"},
                                          {LayoutKind::transposed_slice, "transposed_slice"},
                                          {LayoutKind::channels_last, "channels_last"},
                                          {LayoutKind::channel_slice, "channel_slice"},
                                          {LayoutKind::broadcast, "broadcast"}})

/// The layout of a view with these sizes. Without dimensions, only `contiguous` has no offset.
Layout layout_of(LayoutKind kind, at::IntArrayRef sizes);
/// Throws HarnessError for a name that is no LayoutKind's.
Layout layout_named(const std::string& name, at::IntArrayRef sizes);

/// The dimensions that are longer than one.
std::vector<int64_t> wide_dimensions(at::IntArrayRef sizes);

}  // namespace conform
