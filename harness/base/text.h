#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace conform {

/// The text with each invalid byte replaced by U+FFFD.
std::string valid_utf8(std::string_view text);

/// On one line, and with U+FFFD for invalid bytes, which the library would refuse.
template <typename Json>
std::string dump_json(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Valid UTF-8 that is safe in a terminal and in XML: escape sequences are removed, and so are control
/// characters other than tab and newline; invalid bytes become U+FFFD.
std::string printable(std::string_view text);

/// `printable`, on one line, cut to about `limit` bytes.
std::string one_line(std::string_view text, size_t limit = 300);

/// The text, or its first or last `limit` bytes with a mark for the rest. Never splits a character.
std::string head(std::string_view text, size_t limit);
std::string tail(std::string_view text, size_t limit);

/// These four know only ASCII, whatever the locale.
constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
constexpr bool is_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }
constexpr bool is_alphanumeric(char byte) { return is_letter(byte) || is_digit(byte); }
std::string lower_case(std::string_view text);

/// A user's word in single quotes, for a message.
std::string in_quotes(std::string_view word);

/// Whether the whole text matches. `*` is any bytes, and `?` any one.
bool glob_matches(std::string_view pattern, std::string_view text);
template <typename Globs = std::initializer_list<std::string_view>>
bool matches_any(const Globs& globs, std::string_view text) {
  return std::ranges::any_of(globs, [&](std::string_view glob) { return glob_matches(glob, text); });
}

/// The words as one POSIX shell command, quoted where they need it.
std::string shell_command(const std::vector<std::string>& words);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

std::vector<std::string> split(std::string_view text, char separator);

/// "a, b and 3 more".
std::string join_first(const std::vector<std::string>& names, size_t most);

/// "1 case", "2 cases".
std::string counted(size_t count, std::string_view noun);

}  // namespace conform
