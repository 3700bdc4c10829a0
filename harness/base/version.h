#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace conform {

/// Major, minor and patch.
using Version = std::array<int, 3>;

/// Reads the numbers that "2.13", "2.14.1+cpu" or "2.15.0a0" start with. It needs the first two.
std::optional<Version> parse_version(std::string_view text);

/// "2.14" of "2.14.1+cpu".
std::string minor_of(const std::string& version);

}  // namespace conform
