#include "reports/escape.h"

#include <algorithm>

#include "harness/base/text.h"

namespace conform {
namespace {

std::string with_entities(std::string_view text, std::string_view special) {
  std::string out;
  for (const char byte : printable(text)) {
    if (special.find(byte) == std::string_view::npos) {
      out += byte;
    } else if (byte == '&') {
      out += "&amp;";
    } else if (byte == '<') {
      out += "&lt;";
    } else if (byte == '>') {
      out += "&gt;";
    } else {
      out += "&#" + std::to_string(byte) + ";";
    }
  }
  return out;
}

// Leaves alone what is harmless where it stands, so that ids can be searched for in the file.
bool means_something_in_markdown(std::string_view line, size_t index) {
  const std::string_view before = line.substr(0, index);
  const std::string_view after = line.substr(index + 1);
  const bool ends_list_number = !before.empty() && std::all_of(before.begin(), before.end(), is_digit);
  switch (line[index]) {
    case '_':
      return before.empty() || after.empty() || !is_alphanumeric(before.back()) ||
             !is_alphanumeric(after.front());
    case '-':
    case '+':
    case '=':
      return before.empty();
    case ':':
      return after.starts_with("//");
    case '.':
      return ends_list_number || before.ends_with("www");
    case ')':
      return ends_list_number;
    default:
      return std::string_view("\\`*[]|~#$@").find(line[index]) != std::string_view::npos;
  }
}

}  // namespace

std::string markup_text(std::string_view text) { return with_entities(text, "&<>"); }

std::string markup_attribute(std::string_view text) { return with_entities(text, "&<>\"'\n\t"); }

std::string markdown_text(std::string_view text, size_t limit) {
  const std::string line = markup_text(one_line(text, limit));
  std::string out;
  for (size_t index = 0; index < line.size(); ++index) {
    if (means_something_in_markdown(line, index)) {
      out += '\\';
    }
    out += line[index];
  }
  return out;
}

std::string markdown_block(std::string_view text) {
  const std::string body = printable(text);
  size_t longest = 2;
  size_t run = 0;
  for (const char byte : body) {
    run = byte == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  const std::string fence(longest + 1, '`');
  return fence + "text\n" + body + (body.ends_with('\n') ? "" : "\n") + fence + "\n";
}

std::string python_string(std::string_view text) {
  std::string literal = "\"";
  bool is_ascii = true;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    is_ascii = is_ascii && byte < 0x80;
    if (byte < ' ' || byte > '~' || letter == '"' || letter == '\\') {
      literal += {'\\', 'x', "0123456789abcdef"[byte >> 4U], "0123456789abcdef"[byte & 15U]};
    } else {
      literal += letter;
    }
  }
  return is_ascii ? literal + '"' : "os.fsdecode(b" + literal + "\")";
}

}  // namespace conform
