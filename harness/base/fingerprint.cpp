#include "harness/base/fingerprint.h"

#include <bit>
#include <cstdint>
#include <cstring>

namespace conform {

std::string fingerprint(std::string_view bytes) {
  uint64_t hash = bytes.size();
  // A word at a time, as every run checks tens of megabytes. Each step can be undone, so no change to one
  // word is lost.
  const auto add = [&](const char* start, size_t length) {
    uint64_t word = 0;
    std::memcpy(&word, start, length);
    hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15ULL, 29);
  };
  for (; bytes.size() > sizeof hash; bytes.remove_prefix(sizeof hash)) {
    add(bytes.data(), sizeof hash);
  }
  if (!bytes.empty()) {
    add(bytes.data(), bytes.size());
  }
  std::string digits(2 * sizeof hash, '0');
  for (char& digit : digits) {
    hash = std::rotl(hash, 4);
    digit = "0123456789abcdef"[hash & 15U];
  }
  return digits;
}

uint64_t fnv1a(std::string_view text, uint64_t seed) {
  uint64_t hash = 0xcbf29ce484222325ULL ^ (seed * 0x9e3779b97f4a7c15ULL);
  for (const char byte : text) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3ULL;
  }
  return hash;
}

uint64_t stable_hash(std::string_view text) {
  // The low bits are poor, so the high ones are folded in.
  const uint64_t hash = fnv1a(text);
  return hash ^ (hash >> 32U);
}

}  // namespace conform
