#include "harness/base/version.h"

#include <charconv>

namespace conform {

std::optional<Version> parse_version(std::string_view text) {
  Version version{};
  size_t count = 0;
  while (count < version.size()) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), version[count]);
    if (error != std::errc()) {
      break;
    }
    ++count;
    text.remove_prefix(end - text.data());
    if (!text.starts_with('.')) {
      break;
    }
    text.remove_prefix(1);
  }
  return count >= 2 ? std::optional(version) : std::nullopt;
}

std::string minor_of(const std::string& version) {
  return version.substr(0, version.find('.', version.find('.') + 1));
}

}  // namespace conform
