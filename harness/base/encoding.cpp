#include "harness/base/encoding.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <string_view>

namespace conform {
namespace {

using namespace std::string_view_literals;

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

/// A path is the standard library's one way from these encodings to UTF-8 that needs no locale.
template <typename Unit>
std::string decode(std::string bytes, bool big_endian) {
  if (bytes.size() % sizeof(Unit) != 0) {
    throw std::system_error(std::make_error_code(std::errc::illegal_byte_sequence));
  }
  for (auto unit = bytes.begin();
       big_endian != (std::endian::native == std::endian::big) && unit != bytes.end(); unit += sizeof(Unit)) {
    std::reverse(unit, unit + sizeof(Unit));
  }
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  std::memcpy(units.data(), bytes.data(), bytes.size());
  return std::filesystem::path(units).string();
}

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

std::optional<std::string> as_utf8(std::string bytes) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (const Encoding encoding = encoding_of(bytes); encoding.width > 1) {
    try {
      bytes =
          (encoding.width == 2 ? decode<char16_t> : decode<char32_t>)(std::move(bytes), encoding.big_endian);
    } catch (const std::system_error&) {
      return std::nullopt;
    }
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
