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
  overload,  ///< `level`: another operator that takes the same arguments, such as the in-place form.
  geometry,  ///< `value`, `seed`: arguments that fit each other, written as in a case file.
  sizes,     ///< `numbers`, `seed`: every tensor that has dimensions gets these sizes, and new values.
  length,    ///< `axis`, `seed`, and in `numbers` its length and the most elements: the same for one axis.
  /// `axis`, `slots`, `seed`: the same, while the axes in `shortened` shrink. `numbers` has the length, the
  /// one by which `shortened` knows the axis, and then theirs.
  stretch,
  list,       ///< One of `numbers`, `seed`: lists get that many tensors. With a `level`, the first is empty.
  rank,       ///< One of `numbers`, `slots`, `seed`; `level`: the new dimensions are leading or trailing.
  retype,     ///< `level`: all the data get that dtype.
  values,     ///< `level`, `slots`, `seed`: the data become a kind of value that random samples never have.
  alias,      ///< Two of `slots`: the second becomes the same tensor as the first.
  option,     ///< `level`, `value`: the argument of that name gets that value.
  dtype,      ///< One of `slots`, `level`.
  scalar,     ///< One of `slots`, `level`: a Python number or a tensor with no dimensions takes its place.
  pack,       ///< One of `slots` becomes contiguous. Only shrinking uses this one and the next two.
  crop,       ///< `axis`, one of `numbers`: it is cut to that length. With a `level`, its end is kept.
  round,      ///< One of `numbers`: the decimals that floating-point values keep.
  layout,     ///< `slots`, or all when empty; `level`: the name of a LayoutKind.
  lazy_bit,   ///< `slots` as above; `level`: negated or conjugated.
  poison,     ///< Free memory, and the memory around plain inputs, holds NaN.
  out,        ///< `level`: the out= form is called with that kind of tensor, or with a view of that layout.
  overwrite,  ///< The results are written to, so that a view's base shows it.
  /// `slots`: the leaves; `level`: the layout of the upstream gradients. With `numbers`, the second
  /// derivatives.
  gradients,
  device,   ///< The tensors are on a device that is not the current one.
  tile,     ///< `numbers`: the length and the period of a Tiling. With a `level`, it pads.
  earlier,  ///< The call so far is made first. With a `level`, the latest transform is then undone.
  repeat,   ///< One of `numbers`: how often. With a `level`, another thread repeats the earlier call.
};
NLOHMANN_JSON_SERIALIZE_ENUM(
    Factor,
    {{Factor::overload, "overload"},   {Factor::geometry, "geometry"}, {Factor::sizes, "sizes"},
     {Factor::length, "length"},       {Factor::stretch, "stretch"},   {Factor::list, "list"},
     {Factor::rank, "rank"},           {Factor::retype, "retype"},     {Factor::values, "values"},
     {Factor::alias, "alias"},         {Factor::option, "option"},     {Factor::dtype, "dtype"},
     {Factor::scalar, "scalar"},       {Factor::pack, "pack"},         {Factor::crop, "crop"},
     {Factor::round, "round"},         {Factor::layout, "layout"},     {Factor::lazy_bit, "lazy_bit"},
     {Factor::poison, "poison"},       {Factor::out, "out"},           {Factor::overwrite, "overwrite"},
     {Factor::gradients, "gradients"}, {Factor::device, "device"},     {Factor::earlier, "earlier"},
     {Factor::repeat, "repeat"},       {Factor::tile, "tile"}})

/// Whether it changes the call's own data, as against how they are laid out and used. Those that do come
/// first.
constexpr bool changes_data(Factor factor) { return factor < Factor::layout; }

/// Whether it is about other calls than the one that is judged.
constexpr bool involves_other_calls(Factor factor) { return factor >= Factor::earlier; }

/// One factor at one level.
struct Transform {
  Factor factor = Factor::layout;
  std::string level;
  std::vector<size_t> slots;  ///< Positions in Call::slots().
  std::vector<int64_t> numbers;
  Axis axis;
  uint64_t seed = 0;
  std::string value;  ///< JSON.
  std::vector<Axis> shortened;

  bool operator==(const Transform&) const = default;
};

using Transforms = std::vector<Transform>;

inline Transforms joined(Transforms first, const Transforms& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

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
