#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace conform {

/// Sixteen hexadecimal digits that change with any accident to the bytes. It is no defence against an
/// attacker.
std::string fingerprint(std::string_view bytes);

/// Evenly spread, and the same on every machine and in every release: shards are cut by it.
uint64_t stable_hash(std::string_view text);

}  // namespace conform
