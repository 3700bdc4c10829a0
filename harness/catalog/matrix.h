#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "harness/base/json_input.h"

namespace conform {

inline constexpr size_t kMaxCombinations = 10'000;

/// One point of a matrix.
struct Combination {
  std::string id_suffix;      ///< `/key=value,key=value`, or empty with no matrix.
  nlohmann::json parameters;  ///< The fixed ones and the matrix's.
};

struct Matrix {
  std::vector<std::string> keys;
  std::vector<Combination> combinations;  ///< Never empty. The last key varies fastest.
};

/// Reads the `parameters`, `matrix` and `exclude` of a declared case. Dtypes get their normal names.
Matrix read_matrix(const JsonValue& declared);

/// How many it has before the exclusions. Throws InputError past the limit.
size_t combinations_in(const JsonValue& declared);

/// Whether a parameter holds a dtype: `dtype` or `*_dtype`.
bool is_dtype_key(std::string_view key);

/// A parameter's value as an id spells it.
std::string id_word(const nlohmann::json& value);

/// Whether the text is letters, digits, `_` and characters of `extra`, and not empty.
bool is_word(std::string_view text, std::string_view extra = "");

}  // namespace conform
