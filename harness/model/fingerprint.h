#pragma once

#include <string>
#include <string_view>

namespace conform {

/// Sixteen hexadecimal digits that change with any accident to the bytes. It is no defence against an
/// attacker.
std::string fingerprint(std::string_view bytes);

}  // namespace conform
