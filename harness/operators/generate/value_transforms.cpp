// Values that random samples never have.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <limits>

#include "harness/operators/generate/reshaping.h"
#include "harness/operators/generate/transforms.h"

namespace conform {
namespace {

using at::Tensor;

Tensor value_set(const std::string& level, at::ScalarType dtype) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (level == "edge_pairs") {
    return at::tensor(
        {0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 3.0, 1e-3, 20.0, -20.0, 100.0, -100.0});
  }
  if (level == "non_finite_pairs") {
    return at::tensor({std::numeric_limits<double>::quiet_NaN(), infinity, -infinity, 0.0, 1.0, -2.0, 0.5});
  }
  const int64_t large = large_integer(dtype);
  return level == "ties" ? at::tensor({1, 2, 3})
                         : at::tensor({large, large - 1, -large, large + 2, int64_t{3}, int64_t{-1}});
}

/// The first two inputs of a pointwise operator meet every pair of the values.
void make_pairs(Call& call, const std::vector<size_t>& data, const Tensor& values, at::Generator& generator) {
  const std::vector<Slot> slots = call.slots();
  const int64_t count = values.numel();
  for (const Slot& slot : slots) {
    if (const Tensor tensor = call.tensor(slot); tensor.dim() > 0 && tensor.numel() > 0) {
      call.replace(slot, resampled(tensor, {count * count}, generator));
    }
  }
  for (size_t index = 0; index < std::min<size_t>(data.size(), 2); ++index) {
    call.replace(slots[data[index]], index == 0 ? values.repeat({count}) : values.repeat_interleave(count));
  }
}

Tensor with_values(const Tensor& tensor, const std::string& level, at::Generator& generator) {
  if (level == "large") {
    return tensor.mul(32);
  }
  if (level == "negative") {
    return tensor.abs().neg().sub(1);
  }
  if (level == "ties" || level == "large_integers") {
    const Tensor choices = value_set(level, tensor.scalar_type());
    return choices.take(at::empty(tensor.sizes(), at::kLong).random_(0, choices.numel(), generator))
        .to(tensor.scalar_type());
  }
  // Any other level is a number, such as "nan" or "-0".
  Tensor values = packed(tensor);
  values.view(-1).slice(0, values.numel() / 5, values.numel(), 7).fill_(std::stod(level));
  return values;
}

}  // namespace

std::vector<size_t> data_slots(const Call& call, at::ScalarType dtype) {
  std::vector<size_t> data;
  const std::vector<Slot> slots = call.slots();
  for (size_t index = 0; index < slots.size(); ++index) {
    const std::string& name = call.parameter(slots[index].argument).name();
    const Tensor tensor = call.tensor(slots[index]);
    if (tensor.scalar_type() == dtype && tensor.numel() > 0 && !name.starts_with("ind") &&
        name != "repeats" && name != "sorter" && (name != "target" || tensor.is_floating_point())) {
      data.push_back(index);
    }
  }
  return data;
}

bool change_values(Call& call, const Transform& transform, const TransformContext& context) {
  const std::vector<Slot> slots = call.slots();
  const std::vector<size_t> data = data_slots(call, context.dtype);
  at::Generator generator = at::detail::createCPUGenerator(transform.seed);
  if (transform.level == "positive") {
    for (const Slot& slot : slots) {
      call.replace(slot, call.tensor(slot).is_floating_point() ? call.tensor(slot).abs() : call.tensor(slot));
    }
    return true;
  }
  if (transform.level.ends_with("_pairs")) {
    make_pairs(call, data, value_set(transform.level, context.dtype).to(context.dtype), generator);
  } else {
    for (const size_t index : data) {
      call.replace(slots[index], with_values(call.tensor(slots[index]), transform.level, generator));
    }
  }
  return !data.empty();
}

}  // namespace conform
