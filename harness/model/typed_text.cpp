#include "harness/model/typed_text.h"

#include <algorithm>
#include <string_view>

namespace conform {
namespace {

using namespace std::string_view_literals;

constexpr char kInvalid = '\xFF';

struct Encoding {
  size_t width = 1;
  bool big_endian = false;
};

/// JSON starts with a byte order mark or an ASCII character, so its first bytes tell.
Encoding encoding_of(std::string_view bytes) {
  if (bytes.size() < 4) {
    return {};
  }
  if (bytes.starts_with("\0\0"sv) && bytes[3] != 0) {
    return {4, true};
  }
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) {
    return {2, true};
  }
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) {
    return {bytes.substr(2, 2) == "\0\0"sv ? size_t{4} : size_t{2}, false};
  }
  return {};
}

void append(std::string& text, char32_t code) {
  if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
    text += kInvalid;
    return;
  }
  const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const unsigned lead = more == 0 ? 0 : 0xFF80U >> more;
  text += static_cast<char>(lead | (code >> (6 * more)));
  for (unsigned left = more; left > 0; --left) {
    text += static_cast<char>(0x80U | ((code >> (6 * (left - 1))) & 0x3FU));
  }
}

std::string decode(std::string_view bytes, Encoding encoding) {
  const auto unit_at = [&](size_t offset) {
    char32_t unit = 0;
    for (size_t index = 0; index < encoding.width && offset + encoding.width <= bytes.size(); ++index) {
      const size_t place = encoding.big_endian ? index : encoding.width - 1 - index;
      unit = (unit << 8U) | static_cast<unsigned char>(bytes[offset + place]);
    }
    return unit;
  };
  std::string text;
  for (size_t offset = 0; offset + encoding.width <= bytes.size(); offset += encoding.width) {
    char32_t code = unit_at(offset);
    if (const char32_t low = unit_at(offset + encoding.width); code >> 10U == 0x36 && low >> 10U == 0x37) {
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (low & 0x3FFU);
      offset += encoding.width;
    }
    append(text, code);
  }
  return bytes.size() % encoding.width == 0 ? text : text + kInvalid;
}

/// The position of the last byte of the string or comment that starts at `start`; else `start`.
size_t end_of_token(std::string_view json, size_t start) {
  if (json.substr(start, 2) == "//") {
    return std::min(json.find_first_of("\r\n", start), json.size());
  }
  if (json.substr(start, 2) == "/*") {
    return std::min(json.find("*/", start + 2), json.size()) + 1;
  }
  size_t end = start;
  while (json[start] == '"' && ++end < json.size() && json[end] != '"') {
    end += json[end] == '\\' ? 1 : 0;
  }
  return end;
}

}  // namespace

std::string as_utf8(std::string bytes) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (const Encoding encoding = encoding_of(bytes); encoding.width > 1) {
    bytes = decode(bytes, encoding);
  }
  bytes.erase(0, bytes.starts_with(mark) ? mark.size() : 0);
  return bytes;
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
