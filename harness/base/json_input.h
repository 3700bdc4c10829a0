#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/names.h"

namespace conform {

inline constexpr size_t kMaxInputBytes = size_t{32} << 20U;
inline constexpr size_t kMaxInputValues = 2'000'000;
inline constexpr size_t kMaxInputDepth = 64;

/// The bytes of a file. Throws InputError when it cannot be read or is larger than `limit`.
std::string read_input(const std::filesystem::path& path, size_t limit = kMaxInputBytes);

struct JsonNode;
struct JsonDocument;

/// One value of a JsonFile, which must outlive it. Cheap to copy.
///
/// Whatever does not find what it asks for throws InputError, as "file:line:column: /pointer: cause".
class JsonValue {
 public:
  bool is_string() const;
  bool is_integer() const;
  bool is_boolean() const;
  bool is_object() const;
  bool is_list() const;

  /// A string that is not empty.
  const std::string& text() const;
  /// Any string.
  const std::string& text_or_empty() const;
  int64_t integer() const;
  double number() const;
  bool boolean() const;
  std::vector<JsonValue> items() const;
  /// The items of a list, or the value itself when it is a string.
  std::vector<JsonValue> one_or_more() const;
  /// The value, whatever it holds.
  nlohmann::json raw() const;

  /// An object's values, in the order written.
  std::vector<JsonValue> members() const;
  /// The key that this value has in its object.
  const std::string& key() const;
  /// Refuses every other key. Call it first, so that a misspelt key is not reported as a missing one.
  void allow_keys(const std::vector<std::string>& keys) const;
  std::optional<JsonValue> find(std::string_view key) const;
  JsonValue at(std::string_view key) const;
  /// The items of a list that may be left out.
  std::vector<JsonValue> items_at(std::string_view key) const;

  /// One of `valid`. `what` is a noun for the message, as "level".
  const std::string& word(std::string_view what, const std::vector<std::string>& valid) const;

  template <typename Enum>
  Enum choice(std::string_view what) const {
    return *parse_name<Enum>(word(what, names<Enum>()));
  }

  /// "file:line:column". It scans the file, from the last place asked for if that is earlier.
  std::string place() const;
  [[noreturn]] void fail(const std::string& cause) const;
  /// Fails with the valid word nearest to `word`, or with all of them when they are few.
  [[noreturn]] void fail_unknown(std::string_view what, std::string_view word,
                                 const std::vector<std::string>& valid) const;

 private:
  friend class JsonFile;

  JsonValue(const JsonDocument& document, const JsonNode& node) : document_(&document), node_(&node) {}
  void expect(bool holds, std::string_view kind) const;
  std::vector<JsonValue> children() const;

  const JsonDocument* document_;
  const JsonNode* node_;
};

/// A JSON file that a person wrote. It may be in any Unicode encoding, and have comments and trailing commas,
/// but no repeated key.
/// Its values stay valid when it is moved.
class JsonFile {
 public:
  explicit JsonFile(const std::filesystem::path& path);
  /// `name` stands for the file in messages.
  JsonFile(std::string_view name, const std::string& text);

  const std::string& name() const;
  bool has_comments() const;
  JsonValue root() const;

 private:
  std::shared_ptr<const JsonDocument> document_;
};

}  // namespace conform
