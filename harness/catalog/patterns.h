#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "harness/catalog/catalog.h"

/// Patterns name cases in flags, configs and baselines.
namespace conform {

/// A pattern selects an id when it matches the whole id or the part before the slash, or is its area.
/// `*` and `?` are wildcards.
bool selects(std::string_view pattern, std::string_view id);

bool has_wildcard(std::string_view pattern);

/// The id without its matrix.
std::string_view family_of_case(std::string_view id);
std::string_view area_of(std::string_view id);
/// The id and those two.
std::array<std::string_view, 3> names_for(std::string_view id);

/// Without surrounding spaces, and with each dtype spelt as ids spell it.
std::string normal_pattern(std::string_view pattern);

/// Many patterns, asked about many ids. A question does not cost a scan of them all.
class PatternIndex {
 public:
  /// Patterns are numbered from 0 as they are added.
  void add(const std::string& pattern);

  /// Those that select the id, the narrowest first: the whole id, then by the count of plain characters.
  std::vector<size_t> matches(std::string_view id) const;
  std::optional<size_t> narrowest(std::string_view id) const;

  /// Those that select no case of the catalog.
  std::vector<size_t> unused(const Catalog& catalog) const;

 private:
  using Buckets = std::unordered_map<std::string, std::vector<size_t>, TextHash, std::equal_to<>>;

  std::vector<std::string> patterns_;
  Buckets plain_;
  Buckets globs_;  ///< By what comes before their first wildcard.
  std::set<size_t> prefix_lengths_;
};

/// Whether the pattern may mean recorded calls that the catalog lacks only because they were not loaded.
/// Of those, the ones that `depth` does not reach count only for a pattern that can mean no others.
bool may_mean_unloaded(const Catalog& catalog, std::string_view pattern, Depth depth);

/// "; did you mean 'x'?" for a pattern that selects no case, or nothing.
std::string help_for_pattern(const Catalog& catalog, const std::string& pattern);

}  // namespace conform
