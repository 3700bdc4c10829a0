#include "harness/catalog/dtype_names.h"

#include <algorithm>
#include <map>

#include "harness/base/text.h"

namespace conform {

const std::vector<std::string>& dtypes() {
  static const std::vector<std::string> all = {"bool",           "uint8",
                                               "uint16",         "uint32",
                                               "uint64",         "int8",
                                               "int16",          "int32",
                                               "int64",          "float16",
                                               "bfloat16",       "float32",
                                               "float64",        "complex32",
                                               "complex64",      "complex128",
                                               "float8_e4m3fn",  "float8_e4m3fnuz",
                                               "float8_e5m2",    "float8_e5m2fnuz",
                                               "float8_e8m0fnu", "float4_e2m1fn_x2",
                                               "qint8",          "quint8",
                                               "qint32"};
  return all;
}

std::optional<std::string> normal_dtype(std::string_view spelling) {
  static const std::map<std::string, std::string> aliases = {
      {"float", "float32"},      {"fp32", "float32"},
      {"f32", "float32"},        {"double", "float64"},
      {"fp64", "float64"},       {"f64", "float64"},
      {"half", "float16"},       {"fp16", "float16"},
      {"f16", "float16"},        {"bf16", "bfloat16"},
      {"long", "int64"},         {"i64", "int64"},
      {"int", "int32"},          {"i32", "int32"},
      {"short", "int16"},        {"i16", "int16"},
      {"char", "int8"},          {"i8", "int8"},
      {"byte", "uint8"},         {"u8", "uint8"},
      {"chalf", "complex32"},    {"complexhalf", "complex32"},
      {"cfloat", "complex64"},   {"complexfloat", "complex64"},
      {"cdouble", "complex128"}, {"complexdouble", "complex128"}};
  constexpr std::string_view prefix = "torch.";
  std::string name = lower_case(spelling);
  if (name.starts_with(prefix)) {
    name.erase(0, prefix.size());
  }
  if (std::find(dtypes().begin(), dtypes().end(), name) != dtypes().end()) {
    return name;
  }
  const auto alias = aliases.find(name);
  return alias == aliases.end() ? std::nullopt : std::optional(alias->second);
}

std::string read_dtype(const JsonValue& source) {
  const std::optional<std::string> dtype = normal_dtype(source.text());
  if (!dtype) {
    source.fail_unknown("dtype", source.text(), dtypes());
  }
  return *dtype;
}

}  // namespace conform
