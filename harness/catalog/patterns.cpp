#include "harness/catalog/patterns.h"

#include <algorithm>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/dtype_names.h"
#include "harness/catalog/operators/sample_sets.h"

namespace conform {
namespace {

std::ptrdiff_t plain_characters(std::string_view pattern) {
  return std::ranges::count_if(pattern, [](char letter) { return letter != '*' && letter != '?'; });
}

}  // namespace

bool selects(std::string_view pattern, std::string_view id) {
  return pattern == area_of(id) || glob_matches(pattern, id) || glob_matches(pattern, family_of_case(id));
}

bool has_wildcard(std::string_view pattern) { return pattern.find_first_of("*?") != std::string_view::npos; }

std::string_view area_of(std::string_view id) { return id.substr(0, id.find('.')); }

std::string_view family_of_case(std::string_view id) { return id.substr(0, id.find('/')); }

std::array<std::string_view, 3> names_for(std::string_view id) {
  return {id, family_of_case(id), area_of(id)};
}

std::string normal_pattern(std::string_view pattern) {
  const size_t start = pattern.find_first_not_of(" \t");
  if (start == std::string_view::npos) {
    return std::string(pattern);
  }
  constexpr std::string_view key = "dtype=";
  std::vector<std::string> parts =
      split(pattern.substr(start, pattern.find_last_not_of(" \t") + 1 - start), ',');
  for (std::string& part : parts) {
    if (const size_t found = part.find(key); found != std::string::npos) {
      const std::string spelling = part.substr(found + key.size());
      part.replace(found + key.size(), spelling.size(), normal_dtype(spelling).value_or(spelling));
    }
  }
  return join(parts, ",");
}

void PatternIndex::add(const std::string& pattern) {
  if (const size_t wildcard = pattern.find_first_of("*?"); wildcard == std::string::npos) {
    plain_[pattern].push_back(patterns_.size());
  } else {
    globs_[pattern.substr(0, wildcard)].push_back(patterns_.size());
    prefix_lengths_.insert(wildcard);
  }
  patterns_.push_back(pattern);
}

std::vector<size_t> PatternIndex::matches(std::string_view id) const {
  std::vector<size_t> found;
  const auto look = [&](const Buckets& buckets, std::string_view key) {
    if (const auto bucket = buckets.find(key); bucket != buckets.end()) {
      std::ranges::copy_if(bucket->second, std::back_inserter(found),
                           [&](size_t number) { return selects(patterns_[number], id); });
    }
  };
  for (const std::string_view name : names_for(id)) {
    look(plain_, name);
  }
  for (auto length = prefix_lengths_.begin(); length != prefix_lengths_.upper_bound(id.size()); ++length) {
    look(globs_, id.substr(0, *length));
  }
  std::ranges::sort(found, {}, [&](size_t number) {
    return std::tuple(patterns_[number] != id, -plain_characters(patterns_[number]), number);
  });
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::optional<size_t> PatternIndex::narrowest(std::string_view id) const {
  const std::vector<size_t> found = matches(id);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<size_t> PatternIndex::unused(const Catalog& catalog) const {
  std::vector<bool> used(patterns_.size(), false);
  for (const Case& point : catalog.cases) {
    for (const size_t number : matches(point.id)) {
      used[number] = true;
    }
  }
  std::vector<size_t> numbers;
  for (size_t number = 0; number < used.size(); ++number) {
    if (!used[number]) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

bool may_mean_unloaded(const Catalog& catalog, std::string_view pattern, Depth depth) {
  // One baseline may serve runs of both kinds, and a program need not call what a pattern allows for.
  if (const bool is_shadows = area_of(pattern) == kShadowArea; is_shadows || catalog.is_of_shadow) {
    return !is_shadows || !catalog.has_shadowed_program || has_wildcard(pattern);
  }
  const auto is_reached = [&](const std::string& sample_set) {
    return depth_of_sample_set(sample_set) <= depth && may_select(pattern, sample_set);
  };
  const bool reaches_any = std::ranges::any_of(sample_sets(), is_reached);
  return std::ranges::any_of(catalog.unloaded_sample_sets, [&](const std::string& sample_set) {
    return reaches_any ? is_reached(sample_set) : may_select(pattern, sample_set);
  });
}

std::string help_for_pattern(const Catalog& catalog, const std::string& pattern) {
  const std::string ending = pattern.ends_with(".*") ? ".*" : pattern.ends_with('*') ? "*" : "";
  std::set<std::string> known;
  for (const Case& point : catalog.cases) {
    if (point.requirement == pattern) {
      return "; that is a requirement, checked by " + in_quotes(family_of_case(point.id));
    }
    for (const std::string_view name : names_for(point.id)) {
      known.insert(std::string(name) + ending);
    }
  }
  return suggestion(pattern, {known.begin(), known.end()});
}

}  // namespace conform
