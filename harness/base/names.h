#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace conform {

/// The names that NLOHMANN_JSON_SERIALIZE_ENUM gives an enum whose values count from zero, in their order.
template <typename Enum>
const std::vector<std::string>& names() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> found{nlohmann::json(Enum{}).get<std::string>()};
    // A value past the last is given the first name.
    for (std::string name;
         (name = nlohmann::json(static_cast<Enum>(found.size())).get<std::string>()) != found.front();) {
      found.push_back(name);
    }
    return found;
  }();
  return all;
}

template <typename Enum>
const std::string& name_of(Enum value) {
  return names<Enum>().at(static_cast<size_t>(value));
}

template <typename Enum>
std::optional<Enum> parse_name(std::string_view text) {
  const std::vector<std::string>& all = names<Enum>();
  for (size_t index = 0; index < all.size(); ++index) {
    if (all[index] == text) {
      return static_cast<Enum>(index);
    }
  }
  return std::nullopt;
}

/// "; did you mean 'x'?" for the valid word nearest to `word`, or nothing when none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& valid);

}  // namespace conform
