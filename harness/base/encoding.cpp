#include "harness/base/encoding.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <string_view>

namespace conform {
namespace {

using namespace std::string_view_literals;

/// The position of the last byte of the string or comment that starts at `start`; else `start`.
size_t end_of_token(std::string_view json, size_t start) {
  if (json.substr(start, 2) == "//") {
    return std::min(json.find_first_of("\r\n", start), json.size());
  }
  if (json.substr(start, 2) == "/*") {
    return std::min(json.find("*/", start + 2), json.size()) + 1;
  }
  if (json[start] != '"') {
    return start;
  }
  size_t end = start + 1;
  while (end < json.size() && json[end] != '"') {
    end += json[end] == '\\' ? 2 : 1;
  }
  return end;
}

}  // namespace

std::optional<std::string> as_utf8(const std::string& bytes) {
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(memory);
  if (input.GetType() == rapidjson::kUTF8) {
    // The parser names the place of an invalid byte, and lets one pass in a comment.
    return bytes.substr(input.HasBOM() ? "\uFEFF"sv.size() : 0);
  }
  rapidjson::StringBuffer text;
  while (input.Peek() != 0) {
    if (!rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(input, text)) {
      return std::nullopt;
    }
  }
  return memory.Tell() == bytes.size() ? std::optional<std::string>(text.GetString()) : std::nullopt;
}

void blank_trailing_commas(std::string& json) {
  size_t comma = std::string::npos;
  char previous = '[';
  for (size_t offset = 0; offset < json.size(); offset = end_of_token(json, offset) + 1) {
    const char byte = json[offset];
    if (" \t\r\n/"sv.find(byte) != std::string_view::npos) {
      continue;
    }
    if ((byte == ']' || byte == '}') && comma != std::string::npos) {
      json[comma] = ' ';
    }
    const bool follows_item = "[{,:"sv.find(previous) == std::string_view::npos;
    comma = byte == ',' && follows_item ? offset : std::string::npos;
    previous = byte;
  }
}

}  // namespace conform
