#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace conform {

/// Sixteen hexadecimal digits that change with any accident to the bytes. It is no defence against an
/// attacker.
std::string fingerprint(std::string_view bytes);

/// Unlike std::hash it is the same in every build and release: each case's seed comes from it.
uint64_t fnv1a(std::string_view text, uint64_t seed = 0);

/// Evenly spread, and the same on every machine and in every release: shards are cut by it.
uint64_t stable_hash(std::string_view text);

}  // namespace conform
