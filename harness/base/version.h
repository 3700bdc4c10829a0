#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace conform {

/// Major, minor and patch.
using Version = std::array<int, 3>;

/// Reads the numbers that "2.13", "2.14.1+cpu" or "2.15.0a0" start with. It needs the first two.
std::optional<Version> parse_version(std::string_view text);

}  // namespace conform
