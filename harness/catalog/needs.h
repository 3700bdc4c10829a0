#pragma once

#include <vector>

#include "harness/catalog/case_file.h"

namespace conform {

/// The most cases that one entry of "needs" may stand for.
inline constexpr size_t kMaxCasesOfNeed = 1000;

/// Fills in the needs and uses of every declared case. `providers` maps each capability to its case.
/// Throws InputError for an unknown name.
void resolve_needs(std::vector<Declaration>& declarations,
                   const std::map<std::string, std::string, std::less<>>& providers);

/// Positions in `catalog.cases`, each after those that it needs or uses.
struct NeedsOrder {
  std::vector<size_t> order;
  std::vector<size_t> cycle;  ///< The first that was met, if any; `order` is then unfinished.
};

/// Orders `wanted`, moving a case forward only when an earlier one needs it. Other cases are ignored.
NeedsOrder order_by_needs(const Catalog& catalog, const std::vector<size_t>& wanted);

}  // namespace conform
