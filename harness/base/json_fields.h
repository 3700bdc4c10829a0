#pragma once

#include <nlohmann/json.hpp>

#include <cmath>
#include <string>
#include <type_traits>

#include "harness/base/errors.h"
#include "harness/base/names.h"
#include "harness/base/text.h"

/// Fields of the JSON that programs write: messages, the journal and report.json.
namespace conform::json_fields {

/// A list of strings that can always be dumped, whatever bytes they held.
template <typename Strings>
nlohmann::json text_list(const Strings& strings) {
  nlohmann::json list = nlohmann::json::array();
  for (const std::string& text : strings) {
    list.push_back(valid_utf8(text));
  }
  return list;
}

template <typename Enum>
Enum named(const std::string& name, const std::string& what) {
  const std::optional<Enum> value = parse_name<Enum>(name);
  if (!value) {
    throw InputError("unknown " + what + " " + in_quotes(name) + suggestion(name, names<Enum>()));
  }
  return *value;
}

/// Throws InputError, naming the key, when it is missing or holds something else.
template <typename Value>
void read(const nlohmann::json& object, const char* key, Value& value) {
  const auto found = object.find(key);
  if (found == object.end()) {
    throw InputError("the key " + in_quotes(key) + " is missing");
  }
  try {
    if constexpr (std::is_enum_v<Value>) {
      value = named<Value>(found->get<std::string>(), key);
    } else {
      found->get_to(value);
    }
  } catch (const nlohmann::json::exception&) {
    throw InputError("the key " + in_quotes(key) + " has a value of the wrong type");
  }
}

/// Leaves `value` as it is when the key is missing or null.
template <typename Value>
void read_optional(const nlohmann::json& object, const char* key, Value& value) {
  if (!object.is_object()) {
    throw InputError(std::string("expected an object, found ") + object.type_name());
  }
  if (const auto found = object.find(key); found != object.end() && !found->is_null()) {
    read(object, key, value);
  }
}

/// To the microsecond, and never a value that JSON cannot hold.
inline double rounded_seconds(double seconds) {
  const double rounded = std::round(seconds * 1e6) / 1e6;
  return std::isfinite(rounded) && rounded > 0 ? rounded : 0;
}

}  // namespace conform::json_fields
