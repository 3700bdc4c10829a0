#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace conform {

/// Valid UTF-8 that is safe in a terminal and in XML: escape sequences are removed, and so are control
/// characters other than tab and newline; invalid bytes become U+FFFD.
std::string printable(std::string_view text);

/// `printable`, on one line, cut to about `limit` bytes.
std::string one_line(std::string_view text, size_t limit = 300);

/// The words as one POSIX shell command, quoted where they need it.
std::string shell_command(const std::vector<std::string>& words);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// "1 case", "2 cases".
std::string counted(size_t count, std::string_view noun);

}  // namespace conform
