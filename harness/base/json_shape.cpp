#include "harness/base/json_shape.h"

#include <algorithm>
#include <memory>

namespace conform {

Shape Shape::with(const nlohmann::json& constraints) const {
  Shape narrowed = *this;
  narrowed.schema.update(constraints);
  return narrowed;
}

namespace shape {

Key required(std::string name, Shape value, std::string description) {
  return {std::move(name), std::move(value), std::move(description), true};
}

Shape anything() {
  return {nlohmann::json::object(), [](const JsonValue& /*value*/) {}};
}
Shape boolean() { return {{{"type", "boolean"}}, &JsonValue::boolean}; }
Shape integer() { return {{{"type", "integer"}}, &JsonValue::integer}; }
Shape number() { return {{{"type", "number"}}, &JsonValue::number}; }
Shape text() { return {{{"type", "string"}, {"minLength", 1}}, &JsonValue::text}; }
Shape text_or_empty() { return {{{"type", "string"}}, &JsonValue::text_or_empty}; }

Shape word(const std::string& what, const std::vector<std::string>& words) {
  return {{{"enum", words}}, [=](const JsonValue& value) { value.word(what, words); }};
}

Shape list(const Shape& item) {
  return {{{"type", "array"}, {"items", item.schema}}, [check = item.check](const JsonValue& value) {
            std::ranges::for_each(value.items(), std::cref(check));
          }};
}

Shape either(const Shape& usual, bool (JsonValue::*is_other)() const, const Shape& other) {
  return {{{"anyOf", nlohmann::json::array({other.schema, usual.schema})}},
          [is_other, usual = usual.check, other = other.check](const JsonValue& value) {
            ((value.*is_other)() ? other : usual)(value);
          }};
}

Shape one_or_more(const Shape& item) { return either(list(item), &JsonValue::is_string, item); }

Shape map(const Shape& value) {
  return {{{"type", "object"}, {"additionalProperties", value.schema}},
          [check = value.check](const JsonValue& found) {
            std::ranges::for_each(found.members(), std::cref(check));
          }};
}

Shape object(const std::vector<Key>& keys) {
  nlohmann::json schema = {{"type", "object"}, {"additionalProperties", false}};
  std::vector<std::string> known;
  for (const Key& key : keys) {
    known.push_back(key.name);
    schema["properties"][key.name] = key.value.schema;
    if (!key.description.empty()) {
      schema["properties"][key.name]["description"] = key.description;
    }
    if (key.is_required) {
      schema["required"].push_back(key.name);
    }
  }
  return {schema, [known, keys = std::make_shared<std::vector<Key>>(keys)](const JsonValue& found) {
            found.allow_keys(known);
            for (const Key& key : *keys) {
              if (key.is_required || found.find(key.name)) {
                key.value.check(found.at(key.name));
              }
            }
          }};
}

Shape file(const std::string& title, const std::string& description, int format, std::vector<Key> keys) {
  keys.insert(keys.begin(),
              {{"$schema", anything()}, required("format", integer().with({{"const", format}}))});
  Shape whole =
      object(keys).with({{"$schema", kSchemaDialect}, {"title", title}, {"description", description}});
  whole.check = [format, check = whole.check](const JsonValue& root) {
    // Before the keys: a newer format is the likely cause of an unknown one.
    if (const std::optional<JsonValue> found = root.find("format"); found && found->integer() != format) {
      found->fail("this version reads format " + std::to_string(format) + ", not " +
                  std::to_string(found->integer()));
    }
    check(root);
  };
  return whole;
}

}  // namespace shape

}  // namespace conform
