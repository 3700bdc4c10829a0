#include "harness/base/text.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <optional>

namespace conform {
namespace {

constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
constexpr char kEscape = '\x1b';

struct Character {
  char32_t code = 0;
  size_t length = 0;
};

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

std::optional<Character> first_character(std::string_view text) {
  rapidjson::MemoryStream input(text.data(), text.size());
  unsigned code = 0;
  return rapidjson::UTF8<>::Decode(input, &code) ? std::optional(Character{code, input.Tell()})
                                                 : std::nullopt;
}

// The controls of writing direction count too: they make a line show something other than it holds.
bool is_control(char32_t code) {
  return (code < 0x20 && code != '\t' && code != '\n') || (code >= 0x7F && code <= 0x9F) ||
         (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

bool xml_refuses(char32_t code) { return code == 0xFFFE || code == 0xFFFF; }

size_t escape_sequence_length(std::string_view text) {
  const auto within = [&](size_t index, char low, char high) {
    return index < text.size() && text[index] >= low && text[index] <= high;
  };
  if (text.size() > 1 && std::string_view("]PX^_").find(text[1]) != std::string_view::npos) {
    // One that is never closed must not swallow what follows.
    const size_t end = text.find_first_of("\a\x1b\n", 2);
    return end == std::string_view::npos || text[end] == '\n' ? 2 : end;
  }
  const bool has_parameters = within(1, '[', '[');
  size_t length = has_parameters ? 2 : 1;
  while (within(length, ' ', has_parameters ? '?' : '/')) {
    ++length;
  }
  return within(length, '0', '~') ? length + 1 : length;
}

std::string printf_substitution(std::string_view bytes) {
  std::string out = "\"$(printf '";
  for (const char byte : bytes) {
    out += '\\';
    for (const unsigned shift : {6U, 3U, 0U}) {
      out += static_cast<char>('0' + ((static_cast<unsigned char>(byte) >> shift) & 7U));
    }
  }
  return out + "')\"";
}

// Bytes that `printable` would drop are spelt out, so that a command still works after it was shown.
std::string shell_word(std::string_view word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  if (!word.empty() && word.front() != '=' && word.find_first_not_of(plain) == std::string_view::npos) {
    return std::string(word);
  }
  std::string out = "'";
  while (!word.empty()) {
    const std::optional<Character> next = first_character(word);
    const std::string_view bytes = word.substr(0, next ? next->length : 1);
    if (!next || is_control(next->code) || xml_refuses(next->code) || next->code == '\t') {
      out += "'" + printf_substitution(bytes) + "'";
    } else if (next->code == '\'') {
      out += "'\\''";
    } else {
      out += bytes;
    }
    word.remove_prefix(bytes.size());
  }
  return out + "'";
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  std::string out;
  size_t valid = 0;
  while (valid < text.size()) {
    if (const std::optional<Character> next = first_character(text.substr(valid))) {
      valid += next->length;
      continue;
    }
    out += text.substr(0, valid);
    out += kReplacement;
    text.remove_prefix(valid + 1);
    valid = 0;
  }
  out += text;
  return out;
}

std::string printable(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    if (text.front() == kEscape) {
      text.remove_prefix(escape_sequence_length(text));
      continue;
    }
    const std::optional<Character> next = first_character(text);
    if (!next || xml_refuses(next->code)) {
      out += kReplacement;
    } else if (!is_control(next->code)) {
      out += text.substr(0, next->length);
    }
    text.remove_prefix(next ? next->length : 1);
  }
  return out;
}

std::string one_line(std::string_view text, size_t limit) {
  std::string out;
  for (const char byte : printable(text)) {
    if (byte != ' ' && byte != '\n' && byte != '\t') {
      out += byte;
    } else if (!out.empty() && out.back() != ' ') {
      out += ' ';
    }
  }
  if (out.ends_with(' ')) {
    out.pop_back();
  }
  return head(out, limit);
}

std::string head(std::string_view text, size_t limit) {
  if (text.size() <= limit) {
    return std::string(text);
  }
  while (limit > 0 && is_continuation(text[limit])) {
    --limit;
  }
  return std::string(text.substr(0, limit)) + "...";
}

std::string tail(std::string_view text, size_t limit) {
  if (text.size() <= limit) {
    return std::string(text);
  }
  size_t start = text.size() - limit;
  while (start < text.size() && is_continuation(text[start])) {
    ++start;
  }
  return "..." + std::string(text.substr(start));
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return out;
}

std::string in_quotes(std::string_view word) {
  std::string shown = head(printable(word), 300);
  std::replace(shown.begin(), shown.end(), '\n', ' ');
  return "'" + shown + "'";
}

bool glob_matches(std::string_view pattern, std::string_view text) {
  size_t in_pattern = 0;
  size_t in_text = 0;
  // Only the last star is ever retried, which keeps the worst case polynomial.
  size_t star = std::string_view::npos;
  size_t star_end = 0;
  while (in_text < text.size()) {
    const bool more = in_pattern < pattern.size();
    if (more && pattern[in_pattern] == '*') {
      star = in_pattern++;
      star_end = in_text;
    } else if (more && (pattern[in_pattern] == '?' || pattern[in_pattern] == text[in_text])) {
      ++in_pattern;
      ++in_text;
    } else if (star != std::string_view::npos) {
      in_pattern = star + 1;
      in_text = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == std::string_view::npos;
}

std::string shell_command(const std::vector<std::string>& words) {
  std::vector<std::string> parts;
  parts.reserve(words.size());
  for (const std::string& word : words) {
    parts.push_back(shell_word(word));
  }
  // A bare first word with `=` would be an assignment.
  if (!words.empty() && parts.front() == words.front() && words.front().find('=') != std::string::npos) {
    parts.front() = "'" + words.front() + "'";
  }
  return join(parts, " ");
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string out;
  for (size_t index = 0; index < parts.size(); ++index) {
    if (index > 0) {
      out += separator;
    }
    out += parts[index];
  }
  return out;
}

std::string join_first(const std::vector<std::string>& names, size_t most) {
  const size_t shown = std::min(names.size(), most);
  return join({names.begin(), names.begin() + static_cast<std::ptrdiff_t>(shown)}, ", ") +
         (shown == names.size() ? "" : " and " + std::to_string(names.size() - shown) + " more");
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string counted(size_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

}  // namespace conform
