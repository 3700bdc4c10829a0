#include "harness/operators/reproduce/literals.h"

#include <nlohmann/json.hpp>

#include <charconv>

#include "harness/base/text.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/execute/executor.h"
#include "harness/operators/program/call_format.h"

namespace conform {
namespace {

using at::Tensor;
using Words = std::vector<std::string>;

template <typename Real>
std::string shortest_literal(Real value) {
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  }
  std::array<char, 32> text{};
  const std::string digits(text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

bool is_periodic(const Tensor& flat) {
  const int64_t compared = flat.numel() - kPeriod - 2;
  return flat.numel() >= kLeastPeriodic &&
         same_bits(flat.narrow(0, 0, compared), flat.narrow(0, kPeriod, compared));
}

}  // namespace

std::string real_literal(double value) { return shortest_literal(value); }

std::string quoted_text(const std::string& text) { return nlohmann::json(valid_utf8(text)).dump(); }

std::string number_literal(const at::Scalar& value) {
  if (value.isComplex()) {
    return "complex(" + real_literal(value.toComplexDouble().real()) + ", " +
           real_literal(value.toComplexDouble().imag()) + ")";
  }
  if (value.isBoolean()) {
    return value.toBool() ? "True" : "False";
  }
  return value.isFloatingPoint() ? real_literal(value.toDouble()) : c10::str(value);
}

std::string list_literal(const Words& items) {
  std::string text = "[";
  size_t line_start = 0;
  for (const std::string& item : items) {
    const bool is_full = text.size() - line_start > 90;
    line_start = is_full ? text.size() : line_start;
    text += text.size() == 1 ? "" : is_full ? ",\n        " : ", ";
    text += item;
  }
  return text + "]";
}

std::string elements_literal(const Tensor& tensor, std::string* data) {
  if (data != nullptr) {
    const Tensor flat = tensor.resolve_neg().contiguous();
    data->append(static_cast<const char*>(flat.const_data_ptr()), flat.nbytes());
    return c10::str("stored(", data->size() - flat.nbytes(), ", ", flat.nbytes(), ", torch.",
                    dtype_name(flat.scalar_type()), ")");
  }
  const bool is_narrow = tensor.is_floating_point() && tensor.scalar_type() != at::kDouble;
  const Tensor flat = (is_narrow ? tensor.to(at::kFloat) : tensor).resolve_neg().contiguous().view(-1);
  Words items;
  for (int64_t index = 0; index < flat.numel(); ++index) {
    items.push_back(is_narrow ? shortest_literal(flat.const_data_ptr<float>()[index])
                              : number_literal(flat[index].item()));
  }
  return list_literal(items);
}

std::string values_literal(const Tensor& tensor, std::string* data) {
  const Tensor flat = tensor.resolve_conj().resolve_neg().contiguous().view(-1);
  const std::string kind = c10::str(", torch.", dtype_name(tensor.scalar_type()), ", ", tensor.sizes());
  return is_periodic(flat) ? elements_literal(flat.narrow(0, 0, kPeriod), data) + kind + ", " +
                                 elements_literal(flat.slice(0, -2), data)
                           : elements_literal(flat, data) + kind;
}

std::string literal(const c10::IValue& value, c10::TypePtr type, const NameTensor& name_tensor) {
  type = type->kind() == c10::TypeKind::OptionalType ? type->containedType(0) : type;
  if (value.isTensor()) {
    const Tensor& tensor = value.toTensor();
    return !tensor.defined()          ? "None"
           : is_python_number(tensor) ? number_literal(tensor.item())
                                      : name_tensor(tensor);
  }
  if (value.isList()) {
    Words items;
    for (const c10::IValue& item : value.toListRef()) {
      items.push_back(literal(item, type->containedType(0), name_tensor));
    }
    return "[" + join(items, ", ") + "]";
  }
  if (!value.isScalar()) {
    return value.isDevice() ? "on.device" : value.isString() ? quoted_text(value.toStringRef()) : "None";
  }
  switch (type->kind()) {
    case c10::TypeKind::ScalarTypeType:
      return "torch." + dtype_name(value.toScalarType());
    case c10::TypeKind::LayoutType:
      return "torch.strided";
    case c10::TypeKind::MemoryFormatType:
      return std::string("torch.") + kMemoryFormats.at(value.toInt());
    default:
      return number_literal(value.toScalar());
  }
}

std::string operator_literal(const c10::OperatorName& name) {
  const size_t colons = name.name.find("::");
  const std::string path = "torch.ops." + name.name.substr(0, colons) + "." + name.name.substr(colons + 2);
  if (name.overload_name == "from" || name.overload_name == "is") {
    return "getattr(" + path + ", " + quoted_text(name.overload_name) + ")";
  }
  return path + "." + (name.overload_name.empty() ? "default" : name.overload_name);
}

}  // namespace conform
