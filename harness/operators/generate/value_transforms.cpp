// Values that random samples never have.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <limits>

#include "harness/numerics/tolerances.h"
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

/// Numbers of both signs whose logarithms are spread evenly.
Tensor magnitudes(const Tensor& like, double largest_exponent, at::Generator& generator) {
  const Tensor exponents = at::empty(like.sizes(), at::kFloat).uniform_(-12, largest_exponent, generator);
  const Tensor signs = at::empty(like.sizes(), at::kFloat).bernoulli_(0.5, generator).mul_(2).sub_(1);
  return exponents.exp2().mul(signs).to(like.scalar_type());
}

/// Each value of an 8-bit or 16-bit type in turn, if there is room. Floats are zero or normal, and below
/// `bound`.
Tensor whole_range(const Tensor& like, double bound, at::Generator& generator) {
  const bool is_byte = like.element_size() == 1;
  const int64_t count = is_byte ? 1 << 8 : 1 << 16;
  const Tensor bits = like.numel() >= count ? at::arange(like.numel()).view(like.sizes())
                                            : at::empty(like.sizes(), at::kLong).random_(0, count, generator);
  Tensor values = bits.to(is_byte ? at::kChar : at::kShort).view(like.scalar_type());
  if (!like.is_floating_point()) {
    return values;
  }
  const Tensor sizes = values.to(at::kDouble).abs();
  return values.where(
      sizes.ge(precision_of(like.scalar_type()).format.smallest_normal()).logical_and(sizes.lt(bound)), 0);
}

bool mask_a_row(Call& call, const std::vector<size_t>& data, const Policy& policy) {
  const std::vector<Slot> slots = call.slots();
  const auto mask = std::ranges::find_if(
      slots, [&](const Slot& slot) { return call.parameter(slot.argument).name().ends_with("mask"); });
  if (mask == slots.end() && (data.empty() || policy.values != "any" || policy.pointwise)) {
    return false;
  }
  const Slot slot = mask == slots.end() ? slots[data.front()] : *mask;
  const Tensor values = packed(call.tensor(slot));
  if (values.dim() < 2 || values.numel() == 0 ||
      !(values.is_floating_point() || values.scalar_type() == at::kBool)) {
    return false;
  }
  values.select(-2, 0).fill_(values.is_floating_point() ? -std::numeric_limits<double>::infinity() : 0);
  call.replace(slot, values);
  return true;
}

Tensor with_values(const Tensor& tensor, const std::string& level, const Policy& policy,
                   at::Generator& generator) {
  // As far as `edge_pairs` goes.
  constexpr double finite_exponent = 6.5;
  const bool takes_any = policy.values == "any";
  if (level == "magnitudes") {
    return magnitudes(tensor, takes_any ? 15 : finite_exponent, generator);
  }
  if (level == "whole_range") {
    return whole_range(
        tensor, takes_any ? std::numeric_limits<double>::infinity() : std::exp2(finite_exponent), generator);
  }
  if (level == "other") {
    return resampled(tensor, tensor.sizes(), generator);
  }
  if (level == "zeros_and_ones") {
    return tensor.mul(997).frac_().abs_().lt_(0.75);
  }
  if (level == "outlier") {
    Tensor values = packed(tensor);
    // Its square overflows float16, and the variance of its row does not.
    values.view(-1)[values.numel() / 3].fill_(tensor.scalar_type() == at::kHalf ? 260 : 1000);
    return values;
  }
  if (level == "small") {
    return tensor.div(256);
  }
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

bool change_values(Call& call, const Transform& transform, at::ScalarType dtype, const Policy& policy) {
  const std::vector<Slot> slots = call.slots();
  std::vector<size_t> data = data_slots(call, dtype);
  std::erase_if(data, [&](size_t slot) {
    return !transform.slots.empty() && std::ranges::count(transform.slots, slot) == 0;
  });
  if (transform.level == "masked_row") {
    return mask_a_row(call, data, policy);
  }
  at::Generator generator = at::detail::createCPUGenerator(transform.seed);
  if (transform.level == "positive") {
    for (const Slot& slot : slots) {
      call.replace(slot, call.tensor(slot).is_floating_point() ? call.tensor(slot).abs() : call.tensor(slot));
    }
    return true;
  }
  if (transform.level.ends_with("_pairs")) {
    make_pairs(call, data, value_set(transform.level, dtype).to(dtype), generator);
  } else {
    for (const size_t index : data) {
      call.replace(slots[index], with_values(call.tensor(slots[index]), transform.level, policy, generator));
    }
  }
  return !data.empty();
}

}  // namespace conform
