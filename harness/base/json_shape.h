#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <string>
#include <vector>

#include "harness/base/json_input.h"

namespace conform {

inline constexpr const char* kSchemaDialect = "https://json-schema.org/draft/2020-12/schema";

/// What a value in a file that people write may be. One description gives both the reader's check and the
/// JSON schema for editors.
struct Shape {
  nlohmann::json schema;
  /// Throws InputError.
  std::function<void(const JsonValue&)> check;

  /// Adds to the schema what the reader checks later, when it takes the value.
  Shape with(const nlohmann::json& constraints) const;
};

namespace shape {

struct Key {
  std::string name;
  Shape value;
  std::string description;
  bool is_required = false;
};

Key required(std::string name, Shape value, std::string description = "");

Shape anything();
Shape boolean();
Shape integer();
Shape number();
/// Not empty.
Shape text();
Shape text_or_empty();
/// `what` is a noun for the message, as "level".
Shape word(const std::string& what, const std::vector<std::string>& words);
template <typename Enum>
Shape choice(const std::string& what) {
  return word(what, names<Enum>());
}
Shape list(const Shape& item);
/// `usual`, unless the value is of the kind that `is_other` tests for.
Shape either(const Shape& usual, bool (JsonValue::*is_other)() const, const Shape& other);
/// A list of strings, or one without the list.
Shape one_or_more(const Shape& item = text());
/// An object with any keys.
Shape map(const Shape& value);
/// An object with no other keys.
Shape object(const std::vector<Key>& keys);
/// The object at the top, which also has `format` and may have `$schema`.
Shape file(const std::string& title, const std::string& description, int format, std::vector<Key> keys);

}  // namespace shape

}  // namespace conform
