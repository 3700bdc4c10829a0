#include "harness/operators/generate/transforms.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/_neg_view.h>
#include <ATen/ops/empty.h>

#include <algorithm>

#include "harness/numerics/dtypes.h"
#include "harness/operators/generate/reshaping.h"
#include "harness/operators/program/call_format.h"

namespace conform {
namespace {

using at::Tensor;
using SlotChange = std::function<std::optional<Tensor>(const Tensor&, const Slot&)>;

bool change_slots(Call& call, const std::vector<size_t>& chosen, const SlotChange& change) {
  bool differs = false;
  const std::vector<Slot> slots = call.slots();
  for (size_t index = 0; index < slots.size(); ++index) {
    const bool is_chosen = chosen.empty() || std::ranges::find(chosen, index) != chosen.end();
    if (const auto tensor = is_chosen ? change(call.tensor(slots[index]), slots[index]) : std::nullopt) {
      call.replace(slots[index], *tensor);
      differs = true;
    }
  }
  return differs;
}

bool change_length(Call& call, const Transform& transform) {
  std::optional<Call> changed;
  if (transform.factor == Factor::crop) {
    changed = with_length(call, transform.axis, transform.numbers.at(0), INT64_MAX,
                          [&](const Tensor& tensor, at::IntArrayRef sizes) {
                            int64_t offset = tensor.storage_offset();
                            for (int64_t dim = 0; !transform.level.empty() && dim < tensor.dim(); ++dim) {
                              offset += (tensor.size(dim) - sizes[dim]) * tensor.stride(dim);
                            }
                            const Tensor corner = tensor.as_strided(sizes, tensor.strides(), offset);
                            return is_plain(tensor) ? packed(corner) : corner;
                          });
  } else {
    at::Generator generator = at::detail::createCPUGenerator(transform.seed);
    changed = with_length(
        call, transform.axis, transform.numbers.at(0), transform.numbers.at(1),
        [&](const Tensor& tensor, at::IntArrayRef sizes) { return resampled(tensor, sizes, generator); });
  }
  call = changed.value_or(call);
  return changed.has_value();
}

std::optional<Tensor> with_lazy_bit(const Tensor& tensor, bool negated) {
  // The CPU cannot negate a float8.
  if (tensor.numel() == 0 || tensor.element_size() == 1 ||
      !(negated ? is_inexact(tensor.scalar_type()) : tensor.is_complex())) {
    return std::nullopt;
  }
  return negated ? at::_neg_view(packed(tensor.neg())) : packed(tensor.conj()).conj();
}

void make_scalar(Call& call, const Transform& transform, at::ScalarType dtype) {
  const at::Scalar number = at::isFloatingType(dtype) ? at::Scalar(2.5)
                            : dtype == at::kBool      ? at::Scalar(true)
                                                      : at::Scalar(3);
  const std::string& level = transform.level;
  const Slot slot = call.slots().at(transform.slots.at(0));
  call.replace(slot, level == "number"  ? python_number(number)
                     : level == "float" ? python_number(2.5)
                     : level == "cpu"   ? at::empty({}, dtype).fill_(number)
                                        : at::empty({}, at::kLong).fill_(3));
  call.on_host[slot.argument] = level == "cpu";
}

bool make_alias(Call& call, const std::vector<size_t>& chosen) {
  const std::vector<Slot> slots = call.slots();
  if (chosen.at(1) >= slots.size()) {
    return false;
  }
  const Tensor first = call.tensor(slots[chosen[0]]);
  const Tensor second = call.tensor(slots[chosen[1]]);
  call.replace(slots[chosen[1]], first);
  return first.dtype() == second.dtype();
}

/// The members of a list are written in any order, or all at once.
bool writes_tensor_twice(const Call& call, const Transform& transform) {
  if (transform.factor != Factor::alias) {
    return false;
  }
  // A later option may have taken a tensor away.
  const std::vector<Slot> slots = call.slots();
  if (transform.slots.at(1) >= slots.size()) {
    return false;
  }
  const size_t list = slots.at(transform.slots.at(0)).argument;
  return list == slots.at(transform.slots.at(1)).argument && call.is_written(list);
}

void poison(Invocation& invocation, const TransformContext& context) {
  // The margins keep the alignment, so that the kernel takes the path that it takes without them.
  constexpr int64_t margin = 256;
  constexpr size_t most_blocks = 8;
  std::vector<Tensor> tensors = context.results_of(invocation.call);
  change_slots(invocation.call, {}, [&](const Tensor& tensor, const Slot& slot) -> std::optional<Tensor> {
    tensors.push_back(tensor);
    if (!tensor.is_floating_point() || tensor.numel() == 0 || !is_plain(tensor) ||
        invocation.call.is_written(slot.argument)) {
      return std::nullopt;
    }
    const Tensor parent = at::empty({tensor.numel() + (2 * margin)}, tensor.dtype()).fill_(std::nan(""));
    tensors.push_back(parent);
    return parent.narrow(0, margin, tensor.numel()).view(tensor.sizes()).copy_(tensor);
  });
  for (const Tensor& tensor : at::ArrayRef(tensors).slice(0, std::min(tensors.size(), most_blocks))) {
    // Twice, for a workspace of the same size.
    invocation.poisoned_blocks.insert(invocation.poisoned_blocks.end(), tensor.defined() ? 2 : 0,
                                      tensor.defined() ? static_cast<int64_t>((tensor.nbytes() + 3) / 4) : 0);
  }
}

/// The gradient goes to whichever of the tied elements was chosen, and follows the order of the results.
bool has_ambiguous_gradient(const Call& call, const Policy& policy) {
  if (policy.scale_free && call.named("dim").isInt()) {
    // The gradient of one element is then zero, as the difference of two terms that may be of any size.
    const std::vector<Slot> slots = call.slots();
    int64_t rank = 1;
    for (const Slot& slot : slots) {
      rank = std::max(rank, call.tensor(slot).dim());
    }
    const int64_t dim = call.named("dim").toInt();
    const int64_t from_end = dim < 0 ? dim : dim - rank;
    return std::ranges::any_of(slots, [&](const Slot& slot) {
      const Tensor tensor = call.tensor(slot);
      return from_end < 0 && (tensor.dim() < -from_end || tensor.size(from_end) == 1);
    });
  }
  if (policy.scale_free) {
    // With no `dim` its vectors are rows less their means, and a row of two is then a single number.
    const Tensor rows = call.tensor(call.slots().front());
    return rows.dim() == 0 || rows.size(-1) <= 2;
  }
  if (policy.invariant.empty()) {
    return false;
  }
  const Tensor values = std::get<0>(call.arguments.front().toTensor().flatten().sort());
  return (values.numel() > 1 && values.diff().eq(0).any().item<bool>()) ||
         call.named("sorted") == c10::IValue(false);
}

bool can_tile(const Call& call, const Tiling& tiling) {
  bool has_axis = false;
  for (const Slot& slot : call.slots()) {
    const Tensor tensor = call.tensor(slot);
    const auto count = std::ranges::count(tensor.sizes(), tiling.period);
    if (count > 1 || (count == 1 && (!is_plain(tensor) || has_lazy_bit(tensor) || tensor.numel() == 0)) ||
        dimension_of_size(tensor, tiling.length)) {
      return false;
    }
    has_axis = has_axis || count == 1;
  }
  return has_axis && tiling.length > tiling.period;
}

bool apply(Invocation& invocation, const Transform& transform, const TransformContext& context) {
  Call& call = invocation.call;
  const std::string& level = transform.level;
  const auto each = [&](const SlotChange& change) { return change_slots(call, transform.slots, change); };
  switch (transform.factor) {
    case Factor::overload:
      call.op = find_operator(level).value();
      return true;
    case Factor::sizes: {
      at::Generator generator = at::detail::createCPUGenerator(transform.seed);
      return each([&](const Tensor& tensor, const Slot& /*slot*/) {
        return tensor.dim() > 0 && tensor.numel() > 0
                   ? std::optional(resampled(tensor, transform.numbers, generator))
                   : std::nullopt;
      });
    }
    case Factor::length:
    case Factor::crop:
      return change_length(call, transform);
    case Factor::geometry:
      return change_geometry(call, transform, context.dtype);
    case Factor::stretch:
    case Factor::rank: {
      const Call before = call;
      return (transform.factor == Factor::rank ? raise_rank(call, transform) : stretch(call, transform)) &&
             restore_structure(call, before, context.policy, transform.seed);
    }
    case Factor::list:
      return lengthen_lists(call, transform, context.policy);
    case Factor::retype:
      invocation.retyped = dtype_named(level);
      return retype(call, context.dtype, *invocation.retyped, context.policy);
    case Factor::values:
      invocation.judges_only_nan = level == "nan" && !context.policy.settles_nan();
      return change_values(call, transform, invocation.retyped.value_or(context.dtype), context.policy);
    case Factor::alias:
      return make_alias(call, transform.slots);
    case Factor::poison:
      poison(invocation, context);
      return true;
    case Factor::earlier:
      invocation.earlier.push_back(call);
      return true;
    case Factor::repeat:
      invocation.repeats = transform.numbers.at(0);
      invocation.two_threads = !level.empty();
      return !call.op.schema().is_mutable();
    case Factor::option: {
      const int index = call.op.schema().argumentIndexWithName(level).value();
      at::Generator unused;
      call.arguments.at(index) = decode_argument(
          call.parameter(index), nlohmann::json::parse(transform.value), context.dtype, unused);
      return !context.policy.follows_forward || follow_forward(call, transform.seed);
    }
    case Factor::dtype:
      return each([&](const Tensor& tensor, const Slot& /*slot*/) {
        return (tensor.is_floating_point() ? tensor.nan_to_num(0, 1, -1) : tensor).to(dtype_named(level));
      });
    case Factor::scalar:
      make_scalar(call, transform, context.dtype);
      return true;
    case Factor::pack:
      return each([](const Tensor& tensor, const Slot& /*slot*/) {
        return is_plain(tensor) ? std::nullopt : std::optional(packed(tensor));
      });
    case Factor::round:
      call = map_buffers(call, [&](const Tensor& buffer) {
        return buffer.is_floating_point() ? buffer.round(transform.numbers.at(0)) : buffer;
      });
      return true;
    case Factor::layout:
      return each([&, kind = parse_name<LayoutKind>(level).value()](const Tensor& tensor, const Slot& slot) {
        const bool stays = context.policy.contiguous.contains(call.parameter(slot.argument).name()) ||
                           (kind == LayoutKind::broadcast && call.is_written(slot.argument));
        return stays ? std::nullopt : laid_out(tensor, kind);
      });
    case Factor::lazy_bit:
      return each([&](const Tensor& tensor, const Slot& /*slot*/) {
        return with_lazy_bit(tensor, level == "negated");
      });
    case Factor::out:
      return add_out(call, transform, context);
    case Factor::overwrite:
      invocation.writes_through = true;
      return true;
    case Factor::gradients:
      invocation.leaves = transform.slots;
      invocation.upstream = parse_name<LayoutKind>(level).value();
      invocation.second_derivatives = !transform.numbers.empty();
      return !transform.slots.empty() && transform.slots.back() < call.slots().size() &&
             !(context.avoids_ties && has_ambiguous_gradient(call, context.policy));
    case Factor::device:
      invocation.on_other_device = true;
      return true;
    case Factor::tile:
      invocation.tiling = {transform.numbers.at(1), transform.numbers.at(0), !level.empty()};
      return can_tile(call, *invocation.tiling);
  }
  return false;
}

}  // namespace

std::optional<Invocation> transformed(const Call& call, at::ArrayRef<Transform> transforms,
                                      const TransformContext& context) {
  Invocation invocation{.call = call};
  std::optional<Call> before_latest;
  const bool undoes = std::ranges::count(transforms, Factor::earlier, &Transform::factor) > 0;
  for (const Transform& transform : transforms) {
    if (undoes && transform.factor != Factor::earlier) {
      before_latest = invocation.call;
    }
    if (!apply(invocation, transform, context)) {
      return std::nullopt;
    }
    if (transform.factor == Factor::earlier && !transform.level.empty()) {
      invocation.call = before_latest.value();
    }
  }
  if (std::ranges::any_of(transforms, std::bind_front(writes_tensor_twice, std::cref(invocation.call)))) {
    return std::nullopt;
  }
  return invocation;
}

bool retype(Call& call, at::ScalarType from, at::ScalarType to, const Policy& policy) {
  // Beside 8-bit floats, the other tensors are scales and biases, whose dtypes the operator fixes.
  if (std::ranges::any_of(call.slots(), [&](const Slot& slot) {
        return c10::isFloat8Type(call.tensor(slot).scalar_type());
      })) {
    return false;
  }
  const auto is_negative = [](const c10::IValue& value) {
    return value.isScalar() && !value.isComplexDouble() && value.toScalar().toDouble() < 0;
  };
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    // Devices differ on what a negative number is among unsigned ones.
    if (!c10::isSignedType(to) && is_negative(call.arguments[index]) &&
        !names_dimensions(call.parameter(index).name())) {
      return false;
    }
    if (call.parameter(index).name().ends_with("dtype") && call.arguments[index] == c10::IValue(from)) {
      call.arguments[index] = to;
    }
  }
  const std::vector<size_t> data = data_slots(call, from);
  return !data.empty() && change_slots(call, data, [&](const Tensor& tensor, const Slot& slot) {
    return policy.keeps_dtype.contains(call.parameter(slot.argument).name())
               ? std::nullopt
               : std::optional(packed(c10::isSignedType(to) ? tensor : tensor.abs()).to(to));
  });
}

Transform option_transform(std::string name, const nlohmann::json& value) {
  return {.factor = Factor::option, .level = std::move(name), .value = value.dump()};
}

Transform layout_transform(LayoutKind kind, std::vector<size_t> slots) {
  return {.factor = Factor::layout, .level = name_of(kind), .slots = std::move(slots)};
}

}  // namespace conform
