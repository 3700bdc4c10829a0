// The transforms that give a call other shapes than any sample has.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <nlohmann/json.hpp>

#include "harness/operators/generate/reshaping.h"
#include "harness/operators/generate/transforms.h"
#include "harness/operators/program/call_format.h"

namespace conform {
namespace {

using at::Tensor;
using nlohmann::json;
using Sizes = std::vector<int64_t>;

constexpr int64_t kMostStretchedElements = int64_t{5} << 24;

c10::IValue geometry_argument(const c10::Argument& parameter, json value, at::ScalarType dtype,
                              at::Generator& generator) {
  const Sizes sizes = value.is_object() ? value.at("sizes").get<Sizes>() : Sizes();
  if (c10::multiply_integers(sizes) < kLeastPeriodic) {
    return decode_argument(parameter, value, dtype, generator);
  }
  value["sizes"] = Sizes{kPeriod};
  return tiled(decode_argument(parameter, value, dtype, generator).toTensor(), sizes);
}

/// Keeps each of the dimensions that an argument names on the same data.
c10::IValue shifted(const c10::IValue& value, int64_t added, bool is_leading) {
  const auto shift = [&](int64_t dim) {
    return is_leading ? dim + (dim >= 0 ? added : 0) : dim - (dim < 0 ? added : 0);
  };
  if (value.isIntList()) {
    Sizes dims = value.toIntVector();
    std::ranges::transform(dims, dims.begin(), shift);
    return dims;
  }
  return value.isInt() ? c10::IValue(shift(value.toInt())) : value;
}

}  // namespace

bool change_geometry(Call& call, const Transform& transform, at::ScalarType dtype) {
  at::Generator generator = at::detail::createCPUGenerator(transform.seed);
  const json arguments = json::parse(transform.value);
  for (const auto& [name, value] : arguments.items()) {
    if (const std::optional<int> index = call.op.schema().argumentIndexWithName(name)) {
      call.arguments[*index] = geometry_argument(call.parameter(*index), value, dtype, generator);
    }
  }
  return true;
}

bool stretch(Call& call, const Transform& transform) {
  // Only the last sizes get values, which are drawn from all those that the call came with.
  const auto without_values = [](const Tensor& tensor, at::IntArrayRef sizes) {
    return at::empty({}, tensor.dtype()).expand(sizes);
  };
  const Sizes& lengths = transform.numbers;
  std::optional<Call> sized =
      with_length(call, transform.axis, lengths.at(1), INT64_MAX, without_values, transform.slots);
  for (size_t index = 0; sized && index < transform.shortened.size(); ++index) {
    sized = with_length(*sized, transform.shortened[index], lengths.at(2 + index), INT64_MAX, without_values);
  }
  if (sized && lengths[0] != lengths[1]) {
    sized = with_length(*sized, {lengths[1]}, lengths[0], kMostStretchedElements, without_values);
  }
  if (!sized) {
    return false;
  }
  at::Generator generator = at::detail::createCPUGenerator(transform.seed);
  for (const Slot& slot : call.slots()) {
    if (const Tensor tensor = sized->tensor(slot); !tensor.is_same(call.tensor(slot))) {
      sized->replace(slot, resampled(call.tensor(slot), tensor.sizes(), generator));
    }
  }
  call = std::move(*sized);
  return true;
}

bool lengthen_lists(Call& call, const Transform& transform, const Policy& policy) {
  const auto first = std::ranges::find_if(call.arguments, &c10::IValue::isTensorList);
  const size_t given = first == call.arguments.end() ? 0 : first->toListRef().size();
  at::Generator generator = at::detail::createCPUGenerator(transform.seed);
  for (size_t index = 0; given > 0 && index < call.arguments.size(); ++index) {
    c10::IValue& value = call.arguments[index];
    if (!value.isList() || value.isIntList() || value.toListRef().size() != given) {
      continue;
    }
    c10::impl::GenericList list(value.toList().elementType());
    for (int64_t position = 0; position < transform.numbers.at(0); ++position) {
      // Not in turn, or a launch that starts the list again could go unseen.
      const size_t source = (position + (position / 5)) % given;
      list.push_back(map_tensors(value.toListRef()[source], [&](const Tensor& like) {
        if (position == 0 && !transform.level.empty() && like.dim() > 0) {
          return at::empty({0}, like.dtype());
        }
        return policy.takes_other_values() && like.numel() > 1 ? resampled(like, like.sizes(), generator)
                                                               : packed(like);
      }));
    }
    value = list;
  }
  return given > 0;
}

bool raise_rank(Call& call, const Transform& transform) {
  const std::vector<Slot> slots = call.slots();
  const int64_t rank = slots.empty() ? 0 : call.tensor(slots.front()).dim();
  const int64_t added = transform.numbers.at(0) - rank;
  if (rank == 0 || added <= 0) {
    return false;
  }
  const bool is_leading = transform.level == "leading";
  const Sizes extents{2, 1, 3, 2, 1};
  at::Generator generator = at::detail::createCPUGenerator(transform.seed);
  for (size_t index = 0; index < (transform.slots.empty() ? slots.size() : 1); ++index) {
    const Tensor tensor = call.tensor(slots[index]);
    if (tensor.dim() == rank && tensor.numel() > 0) {
      Sizes sizes = tensor.sizes().vec();
      sizes.insert(is_leading ? sizes.begin() : sizes.end(), extents.begin(), extents.begin() + added);
      call.replace(slots[index], resampled(tensor, sizes, generator));
    }
  }
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    if (names_dimensions(call.parameter(index).name())) {
      call.arguments[index] = shifted(call.arguments[index], added, is_leading);
    }
  }
  return true;
}

}  // namespace conform
