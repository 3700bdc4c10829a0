#pragma once

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

namespace conform {

template <typename Item>
void add_once(std::vector<Item>& list, const std::type_identity_t<Item>& item) {
  if (std::ranges::find(list, item) == list.end()) {
    list.push_back(item);
  }
}

template <typename Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) {
    keys.push_back(entry.first);
  }
  return keys;
}

}  // namespace conform
