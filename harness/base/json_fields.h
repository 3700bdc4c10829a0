#pragma once

#include <nlohmann/json.hpp>

#include <cmath>
#include <optional>
#include <string>
#include <type_traits>

#include "harness/base/errors.h"
#include "harness/base/names.h"
#include "harness/base/text.h"

/// Fields of the JSON that programs write: messages, the journal and report.json.
namespace conform::json_fields {

template <typename Value>
concept Optional = std::is_same_v<Value, std::optional<typename Value::value_type>>;
template <typename Value>
concept Map = requires { typename Value::mapped_type; };

template <typename Enum>
Enum named(const std::string& name, const std::string& what) {
  const std::optional<Enum> value = parse_name<Enum>(name);
  if (!value) {
    throw InputError("unknown " + what + " " + in_quotes(name) + suggestion(name, names<Enum>()));
  }
  return *value;
}

template <typename Value>
void take(const nlohmann::json& json, const char* key, Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    value = named<Value>(json.get<std::string>(), key);
  } else if constexpr (Optional<Value>) {
    if (!json.is_null()) {
      take(json, key, value.emplace());
    }
  } else if constexpr (Map<Value>) {
    for (const auto& [name, item] : json.get_ref<const nlohmann::json::object_t&>()) {
      typename Value::key_type entry{};
      take(name, key, entry);
      take(item, key, value[entry]);
    }
  } else {
    json.get_to(value);
  }
}

/// Throws InputError, naming the key, when it is missing or holds something else.
template <typename Value>
void read(const nlohmann::json& object, const char* key, Value& value) {
  const auto found = object.find(key);
  if (found == object.end()) {
    throw InputError("the key " + in_quotes(key) + " is missing");
  }
  try {
    take(*found, key, value);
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

/// Every real number in these files is a time.
template <typename Value>
nlohmann::json written(const Value& value) {
  if constexpr (std::is_same_v<Value, double>) {
    return rounded_seconds(value);
  } else if constexpr (Optional<Value>) {
    return value ? written(*value) : nlohmann::json();
  } else if constexpr (Map<Value>) {
    nlohmann::json object = nlohmann::json::object();
    for (const auto& [name, item] : value) {
      object[written(name).template get<std::string>()] = written(item);
    }
    return object;
  } else {
    return value;
  }
}

template <typename Value>
nlohmann::json schema_of(const Value& value) {
  if constexpr (requires { json_schema(value); }) {
    return json_schema(value);
  } else if constexpr (std::is_enum_v<Value>) {
    return {{"enum", names<Value>()}};
  } else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
    return {
        {"type", nlohmann::json(value).is_number_integer() ? "integer" : nlohmann::json(value).type_name()}};
  } else if constexpr (Optional<Value>) {
    return {{"anyOf", nlohmann::json::array({schema_of(typename Value::value_type()), {{"type", "null"}}})}};
  } else if constexpr (Map<Value>) {
    return {{"type", "object"}, {"additionalProperties", schema_of(typename Value::mapped_type())}};
  } else {
    return {{"type", "array"}, {"items", schema_of(typename Value::value_type())}};
  }
}

/// What a struct's list of fields is given to. `Visit` gets the key, the value, whether a reader insists on
/// it, whether it is written, and its description. The last but one is nothing for a key that is always
/// written.
template <typename Visit>
struct Fields {
  template <typename Value>
  void required(const char* key, Value& value, const char* description = nullptr) {
    visit(key, value, true, std::nullopt, description);
  }
  /// Always written, but a reader does without it.
  template <typename Value>
  void optional(const char* key, Value& value, const char* description = nullptr) {
    visit(key, value, false, std::nullopt, description);
  }
  template <typename Value>
  void when(bool is_written, const char* key, Value& value, const char* description = nullptr) {
    visit(key, value, false, is_written, description);
  }
  template <typename Value>
  void unless_empty(const char* key, Value& value, const char* description = nullptr) {
    when(value != Value(), key, value, description);
  }

  Visit visit;
};

/// `put` gets each key and value, in the order listed.
template <typename Put>
auto writer(Put put) {
  auto visit = [put](const char* key, const auto& value, bool /*required*/, std::optional<bool> is_written,
                     const char* /*description*/) {
    if (is_written.value_or(true)) {
      put(key, written(value));
    }
  };
  return Fields<decltype(visit)>{visit};
}

inline auto reader(const nlohmann::json& object) {
  auto visit = [&object](const char* key, auto& value, bool required, std::optional<bool> /*is_written*/,
                         const char* /*description*/) {
    required ? read(object, key, value) : read_optional(object, key, value);
  };
  return Fields<decltype(visit)>{visit};
}

inline auto describer(nlohmann::json& schema) {
  schema["type"] = "object";
  auto visit = [&schema](const char* key, const auto& value, bool /*required*/,
                         std::optional<bool> is_written, const char* description) {
    schema["properties"][key] = schema_of(value);
    if (description != nullptr) {
      schema["properties"][key]["description"] = description;
    }
    if (!is_written) {
      schema["required"].push_back(key);
    }
  };
  return Fields<decltype(visit)>{visit};
}

}  // namespace conform::json_fields

/// Defines to_json, from_json and json_schema from one list of fields. The body that follows it names each
/// member of `self` to `fields`. What is written may hold invalid UTF-8, so it is dumped with dump_json.
#define CONFORM_JSON_FIELDS(Type)                                                           \
  static void fields_of_##Type(auto& self, auto fields);                                    \
  void to_json(nlohmann::json& json, const Type& self) {                                    \
    json = nlohmann::json::object();                                                        \
    fields_of_##Type(self, json_fields::writer([&](const char* key, nlohmann::json value) { \
                       json[key] = std::move(value);                                        \
                     }));                                                                   \
  }                                                                                         \
  void from_json(const nlohmann::json& json, std::add_lvalue_reference_t<Type> self) {      \
    self = {};                                                                              \
    fields_of_##Type(self, json_fields::reader(json));                                      \
  }                                                                                         \
  nlohmann::json json_schema(const Type& self) {                                            \
    nlohmann::json schema;                                                                  \
    fields_of_##Type(self, json_fields::describer(schema));                                 \
    return schema;                                                                          \
  }                                                                                         \
  static void fields_of_##Type(auto& self, auto fields)
