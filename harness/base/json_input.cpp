#include "harness/base/json_input.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include "harness/base/encoding.h"
#include "harness/base/errors.h"
#include "harness/base/text.h"

namespace conform {

using Json = nlohmann::json;

struct JsonNode {
  Json value;  ///< For a list or object, an empty one.
  std::string key;
  size_t offset = 0;  ///< Where it starts in the text; for an object's member, where its key does.
  std::vector<JsonNode> children;
};

struct JsonDocument {
  struct Position {
    size_t offset = 0;
    size_t line = 1;
    size_t column = 1;
  };

  std::string name;
  std::string text;
  JsonNode root;
  mutable Position last_asked;  ///< So that the places of all of a file's calls cost one scan.
};

namespace {

std::string place_of(const JsonDocument& document, size_t offset) {
  offset = std::min(offset, document.text.size());
  auto [start, line, column] =
      document.last_asked.offset <= offset ? document.last_asked : JsonDocument::Position();
  for (const char byte : std::string_view(document.text).substr(start, offset - start)) {
    if (byte == '\n') {
      ++line;
      column = 1;
    } else if ((static_cast<unsigned char>(byte) & 0xC0U) != 0x80U) {
      ++column;
    }
  }
  document.last_asked = {offset, line, column};
  return document.name + ":" + std::to_string(line) + ":" + std::to_string(column);
}

// Nodes keep no link to their parents: the offsets lead from the root to any of them.
std::string pointer_to(const JsonNode& root, size_t offset) {
  Json::json_pointer pointer;
  const JsonNode* node = &root;
  while (!node->children.empty() && node->children.front().offset <= offset) {
    size_t index = node->children.size() - 1;
    while (node->children[index].offset > offset) {
      --index;
    }
    pointer.push_back(node->value.is_object() ? node->children[index].key : std::to_string(index));
    node = &node->children[index];
  }
  return one_line(pointer.to_string());
}

[[noreturn]] void fail_at(const JsonDocument& document, size_t offset, const std::string& cause) {
  const std::string pointer = pointer_to(document.root, offset);
  throw InputError(place_of(document, offset) + ": " + (pointer.empty() ? "" : pointer + ": ") + cause);
}

/// Builds the tree from the parser's events, and works out where each began.
class TreeBuilder final : public nlohmann::json_sax<Json> {
 public:
  explicit TreeBuilder(JsonDocument& document) : document_(document), input_(document.text) {}

  void build() {
    Json::sax_parse(input_, this, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return add(Json::object()); }
  bool start_array(size_t /*size*/) override { return add(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& key) override {
    const size_t offset = take_token(false);
    open_.back().node->children.push_back({.key = key, .offset = offset});
    if (!open_.back().keys.insert(key).second) {
      fail_at(document_, offset, "repeated key " + in_quotes(key));
    }
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& error) override {
    std::string_view cause = error.what();
    // The library starts with its own code for the error, and a position in bytes.
    const size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
    const size_t offset = position == 0 ? 0 : position - 1;
    throw InputError(place_of(document_, offset) + ": not valid JSON: " + one_line(cause));
  }

 private:
  struct Open {
    JsonNode* node;
    std::set<std::string> keys;
  };

  // The start of the token that the parser has just read.
  size_t take_token(bool is_number) {
    const std::string& text = document_.text;
    size_t start = text.find_first_not_of(" \t\r\n,:", token_end_);
    while (start < text.size() && text[start] == '/') {
      const size_t end =
          text[start + 1] == '*' ? text.find("*/", start + 2) + 2 : text.find_first_of("\r\n", start);
      start = text.find_first_not_of(" \t\r\n,:", end);
    }
    // The parser reads one character past a number.
    const auto read = static_cast<size_t>(input_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    token_end_ = is_number ? text.find_first_not_of("+-.0123456789eE", start) : read;
    return start;
  }

  bool add(Json value) {
    const size_t offset = take_token(value.is_number());
    JsonNode* node = &document_.root;
    if (open_.empty()) {
      node->offset = offset;
    } else {
      JsonNode& parent = *open_.back().node;
      if (parent.value.is_array()) {
        parent.children.push_back({.offset = offset});
      }
      node = &parent.children.back();
    }
    node->value = std::move(value);
    if (node->value.is_structured()) {
      open_.push_back({node, {}});
    }
    if (open_.size() > kMaxInputDepth) {
      fail_at(document_, offset, "nested deeper than the limit of " + counted(kMaxInputDepth, "level"));
    }
    if (++values_ > kMaxInputValues) {
      fail_at(document_, offset, "more than the limit of " + counted(kMaxInputValues, "value"));
    }
    return true;
  }

  bool close() {
    take_token(false);
    open_.pop_back();
    return true;
  }

  JsonDocument& document_;
  std::istringstream input_;
  std::vector<Open> open_;
  size_t token_end_ = 0;
  size_t values_ = 0;
};

Json whole_value(const JsonNode& node) {
  Json value = node.value;
  for (const JsonNode& child : node.children) {
    if (value.is_object()) {
      value[child.key] = whole_value(child);
    } else {
      value.push_back(whole_value(child));
    }
  }
  return value;
}

}  // namespace

std::string read_input(const std::filesystem::path& path, size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::string block(size_t{1} << 16U, '\0');
  while (file.good()) {
    file.read(block.data(), static_cast<std::streamsize>(block.size()));
    text.append(block, 0, static_cast<size_t>(file.gcount()));
    if (text.size() > limit) {
      throw InputError(printable(path.string()) + ": larger than the limit of " + counted(limit, "byte"));
    }
  }
  if (!file.eof()) {
    const std::string reason = std::strerror(errno);
    throw InputError(printable(path.string()) + ": cannot be read: " + reason);
  }
  return text;
}

JsonFile::JsonFile(const std::filesystem::path& path) : JsonFile(path.string(), read_input(path)) {}

JsonFile::JsonFile(std::string_view name, const std::string& text) {
  auto document = std::make_shared<JsonDocument>();
  document->name = printable(name);
  std::optional<std::string> decoded = as_utf8(text);
  if (!decoded) {
    throw InputError(document->name + ": it starts as UTF-16 or UTF-32, but is not; save it as UTF-8");
  }
  document->text = std::move(*decoded);
  blank_trailing_commas(document->text);
  // The parser would take a zero byte for the end of the file.
  if (const size_t zero = document->text.find('\0'); zero != std::string::npos) {
    fail_at(*document, zero, "holds a zero byte, so it is not text");
  }
  TreeBuilder(*document).build();
  document_ = std::move(document);
}

const std::string& JsonFile::name() const { return document_->name; }

// It is known to be valid but for those.
bool JsonFile::has_comments() const { return !Json::accept(document_->text); }

JsonValue JsonFile::root() const { return {*document_, document_->root}; }

bool JsonValue::is_string() const { return node_->value.is_string(); }
bool JsonValue::is_integer() const { return node_->value.is_number_integer(); }
bool JsonValue::is_boolean() const { return node_->value.is_boolean(); }
bool JsonValue::is_object() const { return node_->value.is_object(); }
bool JsonValue::is_list() const { return node_->value.is_array(); }
const std::string& JsonValue::key() const { return node_->key; }
Json JsonValue::raw() const { return whole_value(*node_); }

void JsonValue::expect(bool holds, std::string_view kind) const {
  if (!holds) {
    const Json& value = node_->value;
    const std::string found = value.is_object()  ? "an object"
                              : value.is_array() ? "a list"
                                                 : one_line(value.dump(), 60);
    fail("expected " + std::string(kind) + ", found " + found);
  }
}

const std::string& JsonValue::text_or_empty() const {
  expect(is_string(), "a string");
  return node_->value.get_ref<const std::string&>();
}

const std::string& JsonValue::text() const {
  if (text_or_empty().empty()) {
    fail("must not be empty");
  }
  return text_or_empty();
}

int64_t JsonValue::integer() const {
  const Json& value = node_->value;
  expect(is_integer(), "an integer");
  expect(!value.is_number_unsigned() || value.get<uint64_t>() <= INT64_MAX, "an integer below 2^63");
  return value.get<int64_t>();
}

double JsonValue::number() const {
  expect(node_->value.is_number(), "a number");
  return node_->value.get<double>();
}

bool JsonValue::boolean() const {
  expect(is_boolean(), "true or false");
  return node_->value.get<bool>();
}

std::vector<JsonValue> JsonValue::children() const {
  std::vector<JsonValue> values;
  values.reserve(node_->children.size());
  for (const JsonNode& child : node_->children) {
    values.push_back({*document_, child});
  }
  return values;
}

std::vector<JsonValue> JsonValue::items() const {
  expect(node_->value.is_array(), "a list");
  return children();
}

std::vector<JsonValue> JsonValue::one_or_more() const { return is_string() ? std::vector{*this} : items(); }

std::vector<JsonValue> JsonValue::members() const {
  expect(is_object(), "an object");
  return children();
}

void JsonValue::allow_keys(const std::vector<std::string>& keys) const {
  for (const JsonValue& member : members()) {
    if (std::find(keys.begin(), keys.end(), member.key()) == keys.end()) {
      member.fail_unknown("key", member.key(), keys);
    }
  }
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  expect(is_object(), "an object");
  for (const JsonNode& child : node_->children) {
    if (child.key == key) {
      return JsonValue(*document_, child);
    }
  }
  return std::nullopt;
}

JsonValue JsonValue::at(std::string_view key) const {
  const std::optional<JsonValue> value = find(key);
  if (!value) {
    fail("the key " + in_quotes(key) + " is missing");
  }
  return *value;
}

std::vector<JsonValue> JsonValue::items_at(std::string_view key) const {
  const std::optional<JsonValue> list = find(key);
  return list ? list->items() : std::vector<JsonValue>();
}

const std::string& JsonValue::word(std::string_view what, const std::vector<std::string>& valid) const {
  if (std::find(valid.begin(), valid.end(), text()) == valid.end()) {
    fail_unknown(what, text(), valid);
  }
  return text();
}

std::string JsonValue::place() const { return place_of(*document_, node_->offset); }

void JsonValue::fail(const std::string& cause) const { fail_at(*document_, node_->offset, cause); }

void JsonValue::fail_unknown(std::string_view what, std::string_view word,
                             const std::vector<std::string>& valid) const {
  constexpr size_t most_listed = 30;
  std::string help = suggestion(word, valid);
  if (help.empty() && !valid.empty() && valid.size() <= most_listed) {
    help = "; the choices are " + join(valid, ", ");
  }
  fail("unknown " + std::string(what) + " " + in_quotes(word) + help);
}

}  // namespace conform
