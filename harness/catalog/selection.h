#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/catalog/catalog.h"

namespace conform {

struct Shard {
  uint64_t number = 1;  ///< From 1 to `count`.
  uint64_t count = 1;

  std::string text() const { return std::to_string(number) + "/" + std::to_string(count); }
};

/// Which cases a run covers.
struct Selection {
  Depth depth = Depth::standard;
  std::vector<std::string> only;
  std::vector<std::string> skip;
  std::set<std::string> with;
  std::set<std::string> absent;  ///< Capabilities that the vendor declares absent. Their checks do not run.
  std::optional<Shard> shard;
  double budget = 0;  ///< No case starts after so many seconds. Zero for no limit.

  /// A partial run meets no profile.
  bool partial() const {
    return depth == Depth::quick || !only.empty() || !skip.empty() || shard || budget > 0;
  }
};

}  // namespace conform
