#include <nlohmann/json.hpp>

#include <cmath>

#include "harness/numerics/dtypes.h"
#include "harness/operators/program/call_format.h"

namespace conform {
namespace {

using nlohmann::json;

struct NotData {};

json real_number(double value) {
  if (std::isfinite(value)) {
    return value;
  }
  return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
}

json number(const at::Scalar& value) {
  if (value.isSymbolic()) {
    throw NotData();
  }
  if (value.isComplex()) {
    const c10::complex<double> parts = value.toComplexDouble();
    return {{"real", real_number(parts.real())}, {"imag", real_number(parts.imag())}};
  }
  if (value.isFloatingPoint()) {
    return real_number(value.toDouble());
  }
  if (value.type() == at::kUInt64) {
    return value.toUInt64();
  }
  return value.isBoolean() ? json(value.toBool()) : json(value.toLong());
}

class Encoder {
 public:
  explicit Encoder(const KeepValues& keep_values) : keep_values_(keep_values) {}

  json encode(const c10::IValue& value, c10::TypePtr type) {
    if (const auto optional = type->cast<c10::OptionalType>()) {
      type = optional->getElementType();
    }
    if (value.isNone() || value.isGenerator()) {
      return nullptr;
    }
    if (value.isTensor()) {
      return tensor(value.toTensor());
    }
    if (value.isList() && type->kind() == c10::TypeKind::ListType) {
      json items = json::array();
      for (const c10::IValue& item : value.toListRef()) {
        items.push_back(encode(item, type->containedType(0)));
      }
      return items;
    }
    if (value.isString()) {
      return value.toStringRef();
    }
    if (value.isDevice() && value.toDevice().is_cpu()) {
      return "device";
    }
    if (!value.isScalar()) {
      throw NotData();
    }
    switch (type->kind()) {
      case c10::TypeKind::ScalarTypeType:
        return dtype_name(value.toScalarType());
      case c10::TypeKind::MemoryFormatType:
        return kMemoryFormats.at(value.toInt());
      case c10::TypeKind::LayoutType:
        return value.toLayout() == at::kStrided ? "strided" : throw NotData();
      default:
        return number(value.toScalar());
    }
  }

 private:
  json tensor(const at::Tensor& tensor) {
    if (!tensor.defined()) {
      return nullptr;
    }
    if (!tensor.is_cpu() || tensor.layout() != at::kStrided || tensor.is_quantized() || tensor.is_nested() ||
        !tensor.has_storage() || tensor._is_zerotensor() || tensor.key_set().has(c10::DispatchKey::Python) ||
        tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides()) {
      throw NotData();
    }
    if (is_python_number(tensor)) {
      return number(tensor.item());
    }
    json record = {{"sizes", tensor.sizes().vec()}, {"dtype", dtype_name(tensor.scalar_type())}};
    if (!is_plain(tensor)) {
      record["strides"] = tensor.strides().vec();
      record["offset"] = tensor.storage_offset();
    }
    if (tensor.is_conj()) {
      record["conj"] = true;
    }
    if (tensor.is_neg()) {
      record["neg"] = true;
    }
    const std::pair storage(tensor.storage().unsafeGetStorageImpl(), tensor.scalar_type());
    const auto known = std::ranges::find(storages_, storage);
    record["storage"] = known - storages_.begin();
    if (known == storages_.end()) {
      storages_.push_back(storage);
      if (keep_values_(tensor, record)) {
        const auto* bytes = static_cast<const uint8_t*>(tensor.storage().data());
        record["data"] = json::binary({bytes, bytes + tensor.storage().nbytes()});
      }
    }
    return record;
  }

  const KeepValues& keep_values_;
  std::vector<std::pair<c10::StorageImpl*, at::ScalarType>> storages_;
};

}  // namespace

json encode_option(const c10::Argument& parameter, const c10::IValue& value) {
  const KeepValues refuse = [](const at::Tensor& /*tensor*/, json& /*record*/) -> bool { throw NotData(); };
  try {
    return Encoder(refuse).encode(value, parameter.real_type());
  } catch (const NotData&) {
    return nullptr;
  }
}

std::optional<json> encode_call(const c10::FunctionSchema& schema, c10::ArrayRef<const c10::IValue> arguments,
                                const KeepValues& keep_values) {
  if (arguments.size() != schema.arguments().size()) {
    return std::nullopt;
  }
  Encoder encoder(keep_values);
  json record = json::object();
  try {
    for (size_t index = 0; index < arguments.size(); ++index) {
      const c10::Argument& parameter = schema.arguments()[index];
      record[parameter.name()] = encoder.encode(arguments[index], parameter.real_type());
    }
  } catch (const NotData&) {
    return std::nullopt;
  }
  return record;
}

}  // namespace conform
