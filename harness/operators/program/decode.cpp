#include <ATen/EmptyTensor.h>
#include <ATen/ops/_neg_view.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/eye.h>
#include <nlohmann/json.hpp>

#include <cstring>

#include "harness/base/errors.h"
#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/dtype_names.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/program/call_format.h"

namespace conform {
namespace {

using nlohmann::json;
using Sizes = std::vector<int64_t>;

void require(bool holds, const std::string& expected, const json& found) {
  if (!holds) {
    const std::string text = dump_json(found);
    throw InputError("expected " + expected + ", found " + one_line(text, 60));
  }
}

at::Scalar number(const json& value) {
  if (value.is_object() && value.contains("real") && value.contains("imag")) {
    return c10::complex<double>(number(value["real"]).toDouble(), number(value["imag"]).toDouble());
  }
  if (value == "nan" || value == "inf" || value == "-inf") {
    return std::stod(value.get<std::string>());
  }
  if (value.is_boolean()) {
    return value.get<bool>();
  }
  if (value.is_number_unsigned()) {
    return value.get<uint64_t>();
  }
  require(value.is_number(), "a number", value);
  return value.is_number_integer() ? at::Scalar(value.get<int64_t>()) : at::Scalar(value.get<double>());
}

at::ScalarType read_dtype(const json& name) {
  require(name.is_string(), "the name of a dtype", name);
  return dtype_named(normal_dtype(name.get<std::string>()).value_or(name));
}

Sizes extents(const json& list) {
  const auto is_extent = [](const json& item) {
    return item.is_number_integer() && item >= 0 && item <= kMostTensorElements;
  };
  require(list.is_array() && list.size() <= 128 && std::ranges::all_of(list, is_extent), "a list of sizes",
          list);
  return list.get<Sizes>();
}

void require_small(double elements) {
  if (elements > static_cast<double>(kMostTensorElements)) {
    throw InputError("the tensor has more than the limit of " + counted(kMostTensorElements, "element"));
  }
}

void flatten(const json& values, std::vector<at::Scalar>& flat) {
  if (!values.is_array()) {
    flat.push_back(number(values));
    return;
  }
  for (const json& item : values) {
    flatten(item, flat);
  }
}

Sizes nesting_of(const json& values) {
  Sizes sizes;
  for (const json* level = &values; level != nullptr && level->is_array();
       level = level->empty() ? nullptr : &level->front()) {
    sizes.push_back(static_cast<int64_t>(level->size()));
  }
  return sizes;
}

at::Tensor listed_values(const json& values, at::IntArrayRef sizes, at::ScalarType dtype) {
  at::Tensor tensor = at::empty(sizes, dtype);
  if (!values.is_array()) {
    return tensor.fill_(number(values));
  }
  std::vector<at::Scalar> flat;
  flatten(values, flat);
  require(std::ssize(flat) == tensor.numel(), counted(tensor.numel(), "value"), flat.size());
  for (int64_t index = 0; index < tensor.numel(); ++index) {
    tensor.view(-1)[index].fill_(flat[index]);
  }
  return tensor;
}

at::Tensor structured(const at::Tensor& values, const json& fill) {
  if (fill == "sorted") {
    return std::get<0>(values.sort(-1));
  }
  if (fill == "probabilities" || fill == "log_probabilities") {
    return fill == "probabilities" ? values.softmax(-1) : values.log_softmax(-1);
  }
  require(fill == "positive_definite", "a known fill", fill);
  const int64_t order = values.size(-1);
  return values.matmul(values.mH()).div(order).add(at::eye(order, values.options()), 2);
}

at::Tensor random_values(const json& record, at::IntArrayRef sizes, at::ScalarType dtype,
                         at::Generator& generator) {
  const bool whole = at::isIntegralType(dtype, /*includeBool=*/true);
  const json usual = dtype == at::kBool ? json{0, 2}
                     : !whole           ? json{-4, 4}
                                        : json{c10::isSignedType(dtype) ? -9 : 0, 10};
  const json range = record.value("range", usual);
  require(range.is_array() && range.size() == 2, "a range of two numbers", range);
  at::Tensor values = at::empty(sizes, at::isComplexType(dtype) ? at::kComplexDouble : at::kDouble);
  values.uniform_(number(range[0]).toDouble(), number(range[1]).toDouble(), generator);
  if (record.contains("fill")) {
    values =
        record["fill"] == "permutation" ? std::get<1>(values.sort(-1)) : structured(values, record["fill"]);
  }
  return (whole ? values.floor() : values).to(dtype).contiguous();
}

class Decoder {
 public:
  Decoder(at::ScalarType dtype, at::Generator& generator) : dtype_(dtype), generator_(generator) {}

  c10::IValue decode(const json& value, const c10::TypePtr& type) {
    using Kind = c10::TypeKind;
    switch (type->kind()) {
      case Kind::OptionalType:
        return value.is_null() ? c10::IValue() : decode(value, type->containedType(0));
      case Kind::ListType:
        return list(value, type->containedType(0));
      case Kind::TensorType:
        return value.is_null() ? at::Tensor() : tensor(value);
      case Kind::NumberType:
        return number(value);
      case Kind::FloatType:
        return number(value).toDouble();
      case Kind::IntType:
      case Kind::SymIntType:
        require(value.is_number_integer(), "an integer", value);
        return value.get<int64_t>();
      case Kind::BoolType:
      case Kind::SymBoolType:
        require(value.is_boolean(), "true or false", value);
        return value.get<bool>();
      case Kind::StringType:
        require(value.is_string(), "a string", value);
        return value.get<std::string>();
      case Kind::ScalarTypeType:
        return read_dtype(value);
      case Kind::MemoryFormatType:
        return memory_format(value);
      case Kind::LayoutType:
        require(value == "strided", "\"strided\"", value);
        return at::kStrided;
      case Kind::DeviceObjType:
        return c10::Device(c10::kCPU);
      default:
        throw InputError("a case cannot give an argument of type " + type->repr_str());
    }
  }

  c10::IValue result(const json& value) {
    return value.is_object() && !value.contains("real") ? c10::IValue(tensor(value))
                                                        : c10::IValue(number(value));
  }

 private:
  static at::MemoryFormat memory_format(const json& name) {
    const auto& names = kMemoryFormats;
    const auto* const found = std::ranges::find_if(names, [&](const char* known) { return name == known; });
    require(found != names.end(), "the name of a memory format", name);
    return static_cast<at::MemoryFormat>(found - names.begin());
  }

  c10::IValue list(const json& items, const c10::TypePtr& type) {
    require(items.is_array(), "a list", items);
    c10::impl::GenericList list(type->kind() == c10::TypeKind::SymIntType ? c10::IntType::get() : type);
    for (const json& item : items) {
      list.push_back(decode(item, type));
    }
    return list;
  }

  at::Tensor tensor(const json& value) {
    if (value.is_array()) {
      return tensor({{"sizes", value}});
    }
    if (!value.is_object() || value.contains("real")) {
      return python_number(number(value));
    }
    require(value.contains("sizes") || value.contains("values"), "a tensor with sizes or values", value);
    const Sizes sizes = value.contains("sizes") ? extents(value["sizes"]) : nesting_of(value["values"]);
    require_small(std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies()));
    at::Tensor view = value.contains("strides") ? strided(value, sizes) : filled(value, sizes).view(sizes);
    view = value.value("conj", false) ? view.conj() : view;
    return value.value("neg", false) ? at::_neg_view(view) : view;
  }

  at::Tensor strided(const json& record, const Sizes& sizes) {
    const Sizes strides = extents(record["strides"]);
    require(strides.size() == sizes.size(), "a stride for each size", record["strides"]);
    const int64_t offset = extents(json::array({record.value("offset", json(0))})).front();
    const size_t length = at::detail::computeStorageNbytes(sizes, strides, 1, offset);
    require_small(static_cast<double>(length));
    return buffer_of(filled(record, {static_cast<int64_t>(length)})).as_strided(sizes, strides, offset);
  }

  /// The tensor's storage, with at least these sizes.
  at::Tensor filled(const json& record, const Sizes& sizes) {
    const int64_t count = c10::multiply_integers(sizes);
    const at::ScalarType dtype = record.contains("dtype") ? read_dtype(record["dtype"]) : dtype_;
    at::Tensor own;
    at::Tensor& storage = record.contains("storage") ? storages_[record["storage"]] : own;
    if (const auto data = record.find("data"); data != record.end()) {
      require(data->is_binary(), "bytes", *data);
      storage = at::empty({static_cast<int64_t>(data->get_binary().size() / c10::elementSize(dtype))}, dtype);
      std::copy_n(data->get_binary().data(), storage.nbytes(),
                  static_cast<uint8_t*>(storage.mutable_data_ptr()));
    } else if (!storage.defined() || storage.numel() < count) {
      storage = record.contains("values") ? listed_values(record["values"], sizes, dtype)
                                          : random_values(record, sizes, dtype, generator_);
    }
    require(storage.numel() >= count, counted(count, "element"), storage.numel());
    return storage.view(-1).narrow(0, 0, count);
  }

  at::ScalarType dtype_;
  at::Generator& generator_;
  std::map<json, at::Tensor> storages_;
};

void refuse_unknown_keys(const c10::FunctionSchema& schema, const json& record) {
  std::vector<std::string> known{"returns", "raises", "origin"};
  for (const c10::Argument& parameter : schema.arguments()) {
    known.push_back(parameter.name());
  }
  for (const auto& [key, value] : record.items()) {
    if (std::ranges::find(known, key) == known.end()) {
      throw InputError(
          c10::str("no argument is named ", in_quotes(key), " in ", schema, suggestion(key, known)));
    }
  }
}

c10::IValue default_of(const c10::Argument& parameter) {
  if (!parameter.default_value() && parameter.type()->kind() != c10::TypeKind::OptionalType) {
    throw InputError("it is missing");
  }
  return parameter.default_value().value_or(c10::IValue());
}

}  // namespace

c10::IValue decode_argument(const c10::Argument& parameter, const json& value, at::ScalarType dtype,
                            at::Generator& generator) {
  return Decoder(dtype, generator).decode(value, parameter.real_type());
}

Call decode_call(const c10::OperatorHandle& op, const json& record, at::ScalarType dtype,
                 at::Generator& generator) {
  const std::vector<c10::Argument>& parameters = op.schema().arguments();
  require(record.is_object() && parameters.size() <= Call::kMostArguments, "a call", record);
  refuse_unknown_keys(op.schema(), record);
  Decoder decoder(dtype, generator);
  Call call{.op = op};
  std::string doing;
  try {
    for (const c10::Argument& parameter : parameters) {
      doing = parameter.name();
      const auto given = record.find(doing);
      const bool absent = given == record.end();
      call.on_host[call.arguments.size()] = !absent && given->is_object() && given->value("host", false);
      call.arguments.push_back(absent ? default_of(parameter)
                                      : decoder.decode(*given, parameter.real_type()));
    }
    doing = "returns";
    if (record.contains("returns")) {
      call.returns.emplace();
      for (const json& result : record["returns"]) {
        call.returns->push_back(decoder.result(result));
      }
    }
    doing = "raises";
    call.raises = record.value("raises", false);
  } catch (const c10::Error& error) {
    throw InputError(in_quotes(doing) + ": " + error.what_without_backtrace());
  } catch (const std::exception& error) {
    throw InputError(in_quotes(doing) + ": " + error.what());
  }
  if (call.slots().empty()) {
    for (size_t index = 0; index < parameters.size(); ++index) {
      if (parameters[index].name() == "device") {
        call.arguments[index] = c10::Device(c10::kCPU);
      } else if (parameters[index].name() == "dtype" && !record.contains("dtype")) {
        call.arguments[index] = dtype;
      }
    }
  }
  return call;
}

}  // namespace conform
