#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/json_shape.h"
#include "harness/catalog/catalog.h"

namespace conform {

inline constexpr int64_t kMostTensorElements = int64_t{1} << 24;

/// An entry of a case file's "operators"; see docs/reference/case-files.md.
struct OperatorEntry {
  JsonValue source;
  std::string name;  ///< As "aten::add.Tensor" or "aten::abs", never with ".default".
  std::string twin;  ///< An operator, or a function in `twin_file`. May be empty.
  std::filesystem::path twin_file;
  Depth depth = Depth::quick;
  std::vector<std::string> dtypes;
  std::vector<nlohmann::json> calls;  ///< Each with its place, as the probe takes them.
};

/// Whether it is `namespace::name` or `namespace::name.overload`.
bool is_operator_name(std::string_view text);

/// It checks all that can be checked without the operator's schema.
Shape operator_entry_shape();
/// What its schema refers to as #/$defs/argument.
nlohmann::json argument_schema();

/// It leaves a twin that is not an operator to the caller. Throws InputError.
OperatorEntry read_operator_entry(const JsonValue& source);

}  // namespace conform
