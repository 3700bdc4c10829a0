#include "harness/catalog/matrix.h"

#include <algorithm>
#include <set>

#include "harness/base/text.h"
#include "harness/catalog/dtype_names.h"

namespace conform {
namespace {

using Json = nlohmann::json;

struct MatrixKey {
  std::string key;
  std::vector<Json> values;
};

using Exclusion = std::vector<std::pair<std::string, Json>>;

Json parameter_value(const std::string& key, const JsonValue& value) {
  if (is_dtype_key(key)) {
    return read_dtype(value);
  }
  if (key == "on" || key == "current") {
    return value.word("device", {"first", "second"});
  }
  return value.raw();
}

Json axis_value(const std::string& key, const JsonValue& value) {
  if (!value.is_string() && !value.is_integer() && !value.is_boolean()) {
    value.fail("a matrix holds only words, integers and booleans");
  }
  if (value.is_string() && !is_word(value.text(), ".+-")) {
    value.fail(in_quotes(value.text()) + " cannot be part of an id; use letters, digits and _ . + -");
  }
  return parameter_value(key, value);
}

MatrixKey read_key(const JsonValue& list) {
  if (!is_word(list.key())) {
    list.fail(in_quotes(list.key()) + " cannot be part of an id; use letters, digits and _");
  }
  MatrixKey axis{list.key(), {}};
  std::set<std::string> seen;
  for (const JsonValue& item : list.items()) {
    axis.values.push_back(axis_value(axis.key, item));
    if (!seen.insert(id_word(axis.values.back())).second) {
      item.fail("repeated value " + in_quotes(id_word(axis.values.back())));
    }
  }
  if (axis.values.empty()) {
    list.fail("an empty list would leave no case");
  }
  return axis;
}

std::vector<MatrixKey> read_keys(const JsonValue& matrix, const Json& fixed) {
  std::vector<MatrixKey> axes;
  for (const JsonValue& list : matrix.members()) {
    if (fixed.contains(list.key())) {
      list.fail(in_quotes(list.key()) + " is in 'parameters' too");
    }
    axes.push_back(read_key(list));
  }
  return axes;
}

Exclusion read_exclusion(const JsonValue& source, const std::vector<MatrixKey>& axes,
                         const std::vector<std::string>& keys) {
  source.allow_keys(keys);
  Exclusion exclusion;
  for (const MatrixKey& axis : axes) {
    const std::optional<JsonValue> given = source.find(axis.key);
    if (!given) {
      continue;
    }
    Json value = axis_value(axis.key, *given);
    if (std::find(axis.values.begin(), axis.values.end(), value) == axis.values.end()) {
      std::vector<std::string> valid(axis.values.size());
      std::transform(axis.values.begin(), axis.values.end(), valid.begin(), id_word);
      given->fail("the exclusion matches nothing: the matrix has no " + axis.key + " " + value.dump() +
                  suggestion(id_word(value), valid));
    }
    exclusion.emplace_back(axis.key, std::move(value));
  }
  return exclusion;
}

Combination combination_at(size_t index, size_t count, const std::vector<MatrixKey>& axes,
                           const Json& fixed) {
  Combination combination{"", fixed};
  for (const MatrixKey& axis : axes) {
    count /= axis.values.size();
    const Json& value = axis.values[index / count % axis.values.size()];
    combination.id_suffix += combination.id_suffix.empty() ? "/" : ",";
    combination.id_suffix += axis.key + "=" + id_word(value);
    combination.parameters[axis.key] = value;
  }
  return combination;
}

bool excludes(const Exclusion& exclusion, const Combination& combination) {
  return std::all_of(exclusion.begin(), exclusion.end(), [&](const auto& entry) {
    return combination.parameters.at(entry.first) == entry.second;
  });
}

}  // namespace

bool is_dtype_key(std::string_view key) { return key == "dtype" || key.ends_with("_dtype"); }

std::string id_word(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

bool is_word(std::string_view text, std::string_view extra) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char letter) {
    return is_alphanumeric(letter) || letter == '_' || extra.find(letter) != std::string_view::npos;
  });
}

size_t combinations_in(const JsonValue& declared) {
  const std::optional<JsonValue> matrix = declared.find("matrix");
  size_t count = 1;
  for (const JsonValue& list : matrix ? matrix->members() : std::vector<JsonValue>()) {
    count *= list.items().size();
    if (count > kMaxCombinations) {
      matrix->fail("more than the limit of " + counted(kMaxCombinations, "combination"));
    }
  }
  return count;
}

Matrix read_matrix(const JsonValue& declared) {
  Json fixed = Json::object();
  if (const std::optional<JsonValue> parameters = declared.find("parameters")) {
    for (const JsonValue& member : parameters->members()) {
      fixed[member.key()] = parameter_value(member.key(), member);
    }
  }
  const std::optional<JsonValue> source = declared.find("matrix");
  const std::vector<MatrixKey> axes = source ? read_keys(*source, fixed) : std::vector<MatrixKey>();

  Matrix matrix;
  const size_t count = combinations_in(declared);
  for (const MatrixKey& axis : axes) {
    matrix.keys.push_back(axis.key);
  }
  std::vector<Exclusion> exclusions;
  for (const JsonValue& item : declared.items_at("exclude")) {
    exclusions.push_back(read_exclusion(item, axes, matrix.keys));
  }
  for (size_t index = 0; index < count; ++index) {
    Combination combination = combination_at(index, count, axes, fixed);
    if (std::none_of(exclusions.begin(), exclusions.end(),
                     [&](const Exclusion& exclusion) { return excludes(exclusion, combination); })) {
      matrix.combinations.push_back(std::move(combination));
    }
  }
  if (matrix.combinations.empty()) {
    declared.at("exclude").fail("the exclusions leave no case");
  }
  return matrix;
}

}  // namespace conform
