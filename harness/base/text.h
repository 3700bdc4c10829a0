#pragma once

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

/// Of the ASCII letters only.
std::string lower_case(std::string_view text);

/// A user's word in single quotes, for a message.
std::string in_quotes(std::string_view word);

/// Whether the whole text matches. `*` is any bytes, and `?` any one.
bool glob_matches(std::string_view pattern, std::string_view text);

/// The words as one POSIX shell command, quoted where they need it.
std::string shell_command(const std::vector<std::string>& words);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

std::vector<std::string> split(std::string_view text, char separator);

/// "1 case", "2 cases".
std::string counted(size_t count, std::string_view noun);

}  // namespace conform
