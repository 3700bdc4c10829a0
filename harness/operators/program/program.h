#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/names.h"

namespace conform {

inline constexpr int kProgramFormat = 1;

/// The dimensions of one size, across a call's tensors.
struct Axis {
  int64_t size = 0;
  /// Where they are, counted from the end when negative. Nothing for anywhere.
  std::optional<int64_t> dimension;

  bool operator==(const Axis&) const = default;
};

/// What a transform changes. Each names the members of Transform that it uses.
enum class Factor {
  overload,   ///< `level`: another operator that takes the same arguments, such as the in-place form.
  sizes,      ///< `numbers`, `seed`: every tensor that has dimensions gets these sizes, and new values.
  length,     ///< `axis`, `seed`, and in `numbers` its length and the most elements: the same for one axis.
  values,     ///< `level`, `seed`: the data become a kind of value that random samples never have.
  option,     ///< `level`, one of `numbers`: the boolean or integer argument of that name gets that value.
  dtype,      ///< One of `slots`, `level`.
  scalar,     ///< One of `slots`, `level`: a Python number or a tensor with no dimensions takes its place.
  pack,       ///< One of `slots` becomes contiguous. Only shrinking uses this one and the next two.
  crop,       ///< `axis`, one of `numbers`: it is cut to that length, and keeps its values.
  round,      ///< One of `numbers`: the decimals that floating-point values keep.
  layout,     ///< `slots`, or all when empty; `level`: the name of a LayoutKind.
  lazy_bit,   ///< `slots` as above; `level`: negated or conjugated.
  out,        ///< `level`: the out= form is called with that kind of tensor, or with a view of that layout.
  overwrite,  ///< The results are written to, so that a view's base shows it.
  gradients,  ///< `slots`: the leaves; `level`: the layout of the upstream gradients.
  device,     ///< The tensors are on a device that is not the current one.
};
NLOHMANN_JSON_SERIALIZE_ENUM(Factor, {{Factor::overload, "overload"},
                                      {Factor::sizes, "sizes"},
                                      {Factor::length, "length"},
                                      {Factor::values, "values"},
                                      {Factor::option, "option"},
                                      {Factor::dtype, "dtype"},
                                      {Factor::scalar, "scalar"},
                                      {Factor::pack, "pack"},
                                      {Factor::crop, "crop"},
                                      {Factor::round, "round"},
                                      {Factor::layout, "layout"},
                                      {Factor::lazy_bit, "lazy_bit"},
                                      {Factor::out, "out"},
                                      {Factor::overwrite, "overwrite"},
                                      {Factor::gradients, "gradients"},
                                      {Factor::device, "device"}})

/// Whether it changes the call's own data, as against how they are laid out and used. Those that do come
/// first.
constexpr bool changes_data(Factor factor) { return factor < Factor::layout; }

/// One factor at one level.
struct Transform {
  Factor factor = Factor::layout;
  std::string level;
  std::vector<size_t> slots;  ///< Positions in Call::slots().
  std::vector<int64_t> numbers;
  Axis axis;
  uint64_t seed = 0;

  bool operator==(const Transform&) const = default;
};

using Transforms = std::vector<Transform>;

/// One test of an operator, as plain data: a call, and the transforms that are applied to it in order. It
/// gives the same tensors in any process, so it can be saved, sent to a new worker, shrunk and printed as a
/// script.
struct Program {
  std::string op;     ///< As "aten::add.Tensor".
  std::string dtype;  ///< Of the tensors that state none.
  /// MessagePack of a record of call_format.h, whose tensors are buffers and views of them.
  std::vector<uint8_t> call;
  uint64_t seed = 0;  ///< Of the values that the record leaves open.
  Transforms transforms;

  bool operator==(const Program&) const = default;
};

std::string encode_program(const Program& program);
/// Throws InputError.
Program decode_program(std::string_view bytes);

}  // namespace conform
