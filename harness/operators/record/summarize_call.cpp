#include "harness/operators/record/summarize_call.h"

#include <ATen/ops/zeros.h>
#include <nlohmann/json.hpp>

#include <bit>
#include <numeric>

#include "harness/base/text.h"
#include "harness/operators/program/call_format.h"

namespace conform {
namespace {

using at::Tensor;
using nlohmann::json;
using Sizes = std::vector<int64_t>;

// Beyond this, a float is a mask's stand-in for infinity, or memory that was never written.
constexpr double kLargestOrdinary = 1e8;
// An offset matters for its alignment, and may be that of one batch in a whole data set.
constexpr int64_t kOffsetPeriod = 256;

struct Part {
  Tensor tensor;
  json* record;
  std::string argument;
};

/// Integers whose order or distinctness makes the call valid, or its result defined.
bool has_structure(const std::string& op, const std::string& argument) {
  return matches_any(
             {"offsets", "*lengths", "batch_sizes", "repeats", "sorter", "tensor_indices_or_sections"},
             argument) ||
         (argument.starts_with("ind") &&
          matches_any({"*::scatter", "*::scatter_", "*index_put*", "*index_copy*", "*::put*", "*unpool*"},
                      op));
}

/// The power of two that is next from zero, or next to zero.
double rounded(double value, bool away_from_zero) {
  const double power = std::log2(std::abs(value));
  return value == 0 ? 0
                    : std::copysign(std::exp2(away_from_zero ? std::ceil(power) : std::floor(power)), value);
}

/// Null for an additive mask, which has zeros and a huge number alone.
json range_of_floats(const Tensor& tensor) {
  auto [least, most] = tensor.aminmax();
  if (!(std::abs(least.item<double>()) < kLargestOrdinary &&
        std::abs(most.item<double>()) < kLargestOrdinary)) {
    std::tie(least, most) = tensor.where(tensor.to(at::kFloat).abs().lt(kLargestOrdinary), 0).aminmax();
    if (least.item<double>() == 0 && most.item<double>() == 0 && tensor.le(0).all().item<bool>()) {
      return nullptr;
    }
  }
  const auto low = least.item<double>();
  const auto high = most.item<double>();
  // All zeros, as an optimizer's first state, would test little.
  return low == 0 && high == 0 ? json{0, 1} : json{rounded(low, low < 0), rounded(high, high > 0)};
}

double largest_ordinary(const Tensor& tensor) {
  if (tensor.scalar_type() != at::kFloat || !tensor.is_non_overlapping_and_dense() || !tensor.has_storage() ||
      tensor._is_zerotensor()) {
    const json range = range_of_floats(tensor);
    return range.is_null() ? 0 : std::max(-range[0].get<double>(), range[1].get<double>());
  }
  // This runs for every call, and an operator would cost more than most of them. The bits of a magnitude sort
  // as it does.
  const auto* const bits = static_cast<const int32_t*>(tensor.const_data_ptr());
  const auto limit = std::bit_cast<int32_t>(static_cast<float>(kLargestOrdinary));
  int32_t most = 0;
  for (int64_t index = 0, count = tensor.numel(); index < count; ++index) {
    const int32_t magnitude = bits[index] & INT32_MAX;
    most = std::max(most, magnitude < limit ? magnitude : 0);
  }
  return std::bit_cast<float>(most);
}

json range_of_integers(const Part& part) {
  // A loss's negative targets are those that it ignores.
  const Tensor values = part.argument == "target" ? part.tensor.clamp_min(0) : part.tensor;
  const auto [least, most] = values.aminmax();
  return {least.item<double>(), most.item<double>() + 1};
}

/// Null when only its own values will do.
json range_of(const Part& part, const std::string& op) {
  const Tensor& tensor = part.tensor;
  if (tensor.is_complex() || tensor.numel() == 0) {
    return {-1, 1};
  }
  if (tensor.is_floating_point()) {
    return range_of_floats(tensor.itemsize() == 1 ? tensor.to(at::kFloat) : tensor);
  }
  return tensor.scalar_type() == at::kBool || has_structure(op, part.argument) ? json()
                                                                               : range_of_integers(part);
}

double span_of(const json& record) {
  const Sizes sizes = record.at("sizes");
  const double count = std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
  double span = record.value("offset", 0.0) + 1;
  for (size_t dim = 0; record.contains("strides") && count > 0 && dim < sizes.size(); ++dim) {
    span += static_cast<double>(sizes[dim] - 1) * record["strides"][dim].get<double>();
  }
  return std::max(count, span);
}

/// Closes the gaps. The order of the dimensions stays, and so does a broadcast.
void pack(json& record) {
  if (!record.contains("strides")) {
    return;
  }
  Sizes strides = record["strides"];
  std::vector<size_t> order(strides.size());
  std::iota(order.rbegin(), order.rend(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t dim) { return strides[dim]; });
  int64_t step = 1;
  for (const size_t dim : order) {
    if (strides[dim] != 0) {
      strides[dim] = std::exchange(step, step * std::max(record["sizes"][dim].get<int64_t>(), int64_t{1}));
    }
  }
  record["strides"] = strides;
}

void replace_length(json& value, int64_t from, int64_t to) {
  if (value.is_array()) {
    for (json& item : value) {
      replace_length(item, from, to);
    }
  } else if (value.is_object() && value.contains("sizes")) {
    replace_length(value["sizes"], from, to);
    pack(value);
    // Integers may be indices into what became shorter.
    if (json& range = value["range"];
        value["dtype"].get<std::string>().starts_with("int") && range[1] > to && range[1] <= from) {
      range = {std::min(range[0].get<double>(), 0.0), to};
    }
  } else if (value.is_number_integer() && value == from) {
    value = to;
  }
}

/// The length to halve. Kernels break past a length, so the longest stays while another can give way.
int64_t length_to_halve(const json& record) {
  constexpr int64_t least_halved = 32;
  Sizes sizes = record.at("sizes");
  const int64_t longest = std::ranges::max(sizes);
  std::ranges::replace(sizes, longest, 0);
  return std::ranges::max(sizes) >= least_halved && longest <= kMostRecordedElements / least_halved
             ? std::ranges::max(sizes)
             : longest;
}

/// Halves a dimension of a tensor that is too large, wherever that length occurs, until all fit.
void scale_down(json& call, const std::vector<Part>& parts, const std::string& op) {
  for (const Part& part : parts) {
    while (span_of(*part.record) > kMostRecordedElements) {
      const int64_t length = length_to_halve(*part.record);
      for (json& argument : call) {
        replace_length(argument, length, length / 2);
      }
    }
  }
  // A new shape may have the product of two lengths, or factors of one.
  if (const char* key = call.contains("shape") ? "shape" : "size";
      matches_any({"aten::reshape", "aten::view", "aten::_unsafe_view"}, op) && call.contains(key)) {
    const Sizes shape = call[key];
    const int64_t count = c10::multiply_integers(call["self"]["sizes"].get<Sizes>());
    const int64_t product = c10::multiply_integers(shape);
    if (product >= 0 ? product != count : count % product != 0) {
      call[key] = {count};
      call["self"].erase("strides");
      call["self"].erase("offset");
    }
  }
  call["origin"]["scaled"] = true;
}

/// Only the view's own elements: the rest of its storage is none of the call's business.
void keep(const Part& part) {
  json& record = *part.record;
  const Tensor buffer = at::zeros({static_cast<int64_t>(span_of(record))}, part.tensor.scalar_type());
  const Sizes strides = record.value("strides", part.tensor.strides().vec());
  Tensor view = buffer.as_strided(part.tensor.sizes(), strides, record.value("offset", 0));
  Tensor values = part.tensor;
  for (int64_t dim = 0; dim < view.dim(); ++dim) {
    if (view.stride(dim) == 0 && view.size(dim) > 1) {
      view = view.narrow(dim, 0, 1);
      values = values.narrow(dim, 0, 1);
    }
  }
  view = values.is_conj() ? view.conj() : view;
  (values.is_neg() ? view._neg_view() : view).copy_(values);
  const auto* bytes = static_cast<const uint8_t*>(buffer.const_data_ptr());
  record["data"] =
      json::binary({bytes, bytes + (record.contains("strides") ? buffer.nbytes() : part.tensor.nbytes())});
}

std::vector<Part> parts_of(json& call, const c10::FunctionSchema& schema,
                           c10::ArrayRef<const c10::IValue> arguments) {
  std::vector<Part> parts;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string& name = schema.arguments()[index].name();
    const auto add = [&](const c10::IValue& value, json& record) {
      if (value.isTensor() && record.is_object() && record.contains("sizes")) {
        parts.push_back({value.toTensor(), &record, name});
      }
    };
    add(arguments[index], call[name]);
    for (size_t item = 0; arguments[index].isList() && item < arguments[index].toListRef().size(); ++item) {
      add(arguments[index].toListRef()[item], call[name][item]);
    }
  }
  return parts;
}

void describe_layout(const std::vector<Part>& parts, size_t index) {
  const Part& part = parts[index];
  json& record = *part.record;
  // Only a tensor that is given twice stays shared, since each storage gets the values of one.
  record["storage"] =
      std::ranges::find_if(parts, [&](const Part& other) { return other.tensor.is_same(part.tensor); }) -
      parts.begin();
  if (record.contains("offset")) {
    record["offset"] = part.tensor.storage_offset() % kOffsetPeriod;
  }
  if (span_of(record) > kMostRecordedElements) {
    pack(record);
  }
  if (part.tensor.requires_grad()) {
    record["requires_grad"] = true;
  }
}

}  // namespace

std::vector<double> magnitudes_of(c10::ArrayRef<const c10::IValue> arguments, int64_t most_elements) {
  const c10::AutoGradMode no_grad(false);
  std::vector<double> magnitudes;
  for (const c10::IValue& value : arguments) {
    double most = 0;
    for_each_tensor(value, [&](const Tensor& tensor) {
      if (tensor.is_cpu() && tensor.layout() == at::kStrided && !tensor.is_nested() &&
          tensor.is_floating_point() && tensor.itemsize() > 1 &&
          !tensor.key_set().has(c10::DispatchKey::Python) && !is_python_number(tensor) &&
          tensor.numel() > 0 && tensor.numel() <= most_elements) {
        most = std::max(most, largest_ordinary(tensor));
      }
    });
    magnitudes.push_back(rounded(most, true));
  }
  return magnitudes;
}

json summarize_call(const c10::FunctionSchema& schema, c10::ArrayRef<const c10::IValue> arguments,
                    bool keep_values) {
  std::optional<json> call =
      encode_call(schema, arguments, [](const Tensor& /*tensor*/, json& /*record*/) { return false; });
  if (!call) {
    return nullptr;
  }
  const std::vector<Part> parts = parts_of(*call, schema, arguments);
  bool fits = true;
  for (size_t index = 0; index < parts.size(); ++index) {
    describe_layout(parts, index);
    fits = fits && span_of(*parts[index].record) <= kMostRecordedElements;
  }
  const c10::AutoGradMode no_grad(false);
  for (const Part& part : parts) {
    json& record = *part.record;
    const json range = fits && keep_values ? json() : range_of(part, schema.name());
    if (fits && range.is_null()) {
      keep(part);
      continue;
    }
    record["range"] = !range.is_null()                  ? range
                      : part.tensor.is_floating_point() ? json{-8, 0}
                                                        : range_of_integers(part);
    if (!record.contains("strides") &&
        (part.argument == "boundaries" || part.argument == "sorted_sequence")) {
      record["fill"] = "sorted";
    } else if (!record.contains("strides") && schema.name().starts_with("aten::linalg_cholesky")) {
      record["fill"] = "positive_definite";
    }
  }
  if (!fits) {
    scale_down(*call, parts, schema.name());
  }
  return std::move(*call);
}

}  // namespace conform
