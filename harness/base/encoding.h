#pragma once

#include <optional>
#include <string>

/// Undoes what editors and habit do to a JSON file. Lines and columns stay as the writer sees them.
namespace conform {

/// UTF-8 with no byte order mark, from that or from UTF-16 or UTF-32 in either order, marked or not.
/// Nothing for UTF-16 or UTF-32 that is damaged.
std::optional<std::string> as_utf8(const std::string& bytes);

/// Turns each comma that follows a last item into a space.
void blank_trailing_commas(std::string& json);

}  // namespace conform
