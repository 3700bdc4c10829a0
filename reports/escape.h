#pragma once

#include <string>
#include <string_view>

namespace conform {

/// Printable text for an XML or HTML element.
std::string markup_text(std::string_view text);

/// Printable text for a quoted attribute. Line breaks and tabs survive parsing.
std::string markup_attribute(std::string_view text);

/// One line that Markdown shows as it is, in a paragraph, a list or a table.
std::string markdown_text(std::string_view text, size_t limit = 500);

/// A fenced block that nothing in the text can close. It ends in a newline.
std::string markdown_block(std::string_view text);

/// A Python expression in ASCII for the text, as a file's name or a variable's value with those bytes would
/// read.
std::string python_string(std::string_view text);

}  // namespace conform
