#include "harness/operators/generate/transforms.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/_neg_view.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <map>

#include "harness/base/text.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/generate/reshaping.h"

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
                          [](const Tensor& tensor, at::IntArrayRef sizes) {
                            const Tensor corner = tensor.as_strided(sizes, tensor.strides());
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

/// The gradient goes to whichever of the tied elements was chosen, and follows the order of the results.
bool has_ambiguous_gradient(const Call& call, const Policy& policy) {
  if (policy.invariant.empty()) {
    return false;
  }
  const Tensor values = std::get<0>(call.arguments.front().toTensor().flatten().sort());
  return (values.numel() > 1 && values.diff().eq(0).any().item<bool>()) ||
         call.named("sorted") == c10::IValue(false);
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
    case Factor::values:
      return change_values(call, transform, context);
    case Factor::option: {
      c10::IValue& value = call.arguments.at(call.op.schema().argumentIndexWithName(level).value());
      value =
          value.isBool() ? c10::IValue(transform.numbers.at(0) != 0) : c10::IValue(transform.numbers.at(0));
      return true;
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
        return kind == LayoutKind::broadcast && call.is_written(slot.argument) ? std::nullopt
                                                                               : laid_out(tensor, kind);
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
      return !transform.slots.empty() &&
             !(context.avoids_ties && has_ambiguous_gradient(call, context.policy));
    case Factor::device:
      invocation.on_other_device = true;
      return true;
  }
  return false;
}

/// A level in the words of a report.
std::string in_words(const std::string& level) {
  static const std::map<std::string, std::string> words = {
      {"swapped", "transposed"},
      {"transposed", "permuted"},
      {"stepped", "gapped"},
      {"column_slice", "in padded rows"},
      {"unaligned", "at an offset"},
      {"channels_last", "channels-last"},
      {"negated", "lazily negated"},
      {"conjugated", "lazily conjugated"},
      {"number", "a Python number"},
      {"float", "a Python float"},
      {"cpu", "a CPU tensor with no dimensions"},
      {"integer", "an int64 tensor with no dimensions"},
      {"fitting", "it is given out="},
      {"empty", "out= is empty"},
      {"wrong_size", "out= has the wrong size"},
      {"input", "out= is the first input"},
      {"edge_pairs", "the inputs hold zeros, halves and large numbers"},
      {"non_finite_pairs", "the inputs hold NaN or infinities"},
      {"nan", "an input holds nan"},
      {"inf", "an input holds inf"},
      {"-inf", "an input holds -inf"},
      {"-0", "an input holds -0"},
      {"large", "the inputs are large"},
      {"negative", "the inputs are all negative"},
      {"positive", "the inputs are all positive"},
      {"ties", "the inputs have ties"},
      {"large_integers", "an integer is too large for a float"},
      {"large_integer_pairs", "an integer is too large for a float"}};
  const auto found = words.find(level);
  return found == words.end() ? level : found->second;
}

/// `subject` is as "'self' is ". Empty for what is not worth a word.
std::string describe(const Transform& transform, const std::string& subject) {
  const std::string words = in_words(transform.level);
  const std::vector<int64_t>& numbers = transform.numbers;
  switch (transform.factor) {
    case Factor::overload:
      return transform.level.substr(0, transform.level.find('.')).ends_with('_') ? "it is called in place"
                                                                                 : "";
    case Factor::sizes:
    case Factor::length:
      return numbers.empty()        ? "the inputs have no dimensions"
             : numbers.front() == 0 ? "a dimension is empty"
                                    : "a dimension is longer";
    case Factor::values:
      return words;
    case Factor::option:
      return c10::str("'", transform.level, "' is ",
                      numbers.at(0) > 1 ? c10::str(numbers[0])
                      : numbers[0] == 1 ? "true"
                                        : "false");
    case Factor::dtype:
    case Factor::scalar:
    case Factor::layout:
    case Factor::lazy_bit:
      return subject + words;
    case Factor::out:
      return parse_name<LayoutKind>(transform.level) ? "out= is a view that is " + words : words;
    case Factor::overwrite:
      return "the result is written to";
    case Factor::gradients:
      return transform.level == name_of(LayoutKind::contiguous) ? "gradients are taken"
                                                                : "the upstream gradient is " + words;
    case Factor::device:
      return "the tensors are not on the current device";
    default:
      return "";
  }
}

}  // namespace

std::optional<Invocation> transformed(const Call& call, at::ArrayRef<Transform> transforms,
                                      const TransformContext& context) {
  Invocation invocation{.call = call};
  const auto applies = [&](const Transform& transform) { return apply(invocation, transform, context); };
  return std::ranges::all_of(transforms, applies) ? std::optional(std::move(invocation)) : std::nullopt;
}

std::string describe_transforms(const Call& call, const Transforms& transforms, bool names_arguments) {
  const std::vector<Slot> slots = call.slots();
  std::vector<std::string> parts;
  for (const Transform& transform : transforms) {
    const size_t slot = transform.slots.empty() ? 0 : transform.slots.front();
    const bool is_one = slot < slots.size() && (transform.slots.size() == 1 || slots.size() == 1);
    const std::string subject = !is_one           ? "the inputs are "
                                : names_arguments ? call.label(slots[slot]) + " is "
                                                  : "an input is ";
    parts.push_back(describe(transform, subject));
  }
  std::erase(parts, "");
  return join(parts, " and ");
}

Transform layout_transform(LayoutKind kind, std::vector<size_t> slots) {
  return {.factor = Factor::layout, .level = name_of(kind), .slots = std::move(slots)};
}

}  // namespace conform
