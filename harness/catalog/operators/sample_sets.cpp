#include "harness/catalog/operators/sample_sets.h"

#include <algorithm>

#include "harness/catalog/matrix.h"
#include "harness/catalog/operators/repeats.h"
#include "harness/catalog/plan.h"

namespace conform {
namespace {

constexpr std::ptrdiff_t kStandardSampleSets = 6;

std::string suffix_of(std::string_view sample_set) {
  return (sample_set == kInvalidSampleSet ? "/inputs=" : "/dtype=") + std::string(sample_set);
}

/// The positions in a glob that some text can lead to.
class GlobStates {
 public:
  explicit GlobStates(std::string_view pattern) : pattern_(pattern), live_(pattern.size() + 1, false) {
    live_[0] = true;
    pass_stars();
  }

  void read(std::string_view text) {
    for (const char letter : text) {
      std::vector<bool> next(live_.size(), false);
      for (size_t at = 0; at < pattern_.size(); ++at) {
        if (live_[at] && (pattern_[at] == '*' || pattern_[at] == '?' || pattern_[at] == letter)) {
          next[pattern_[at] == '*' ? at : at + 1] = true;
        }
      }
      live_ = std::move(next);
      pass_stars();
    }
  }

  /// As if it had read whichever operator's name suits the pattern best.
  void read_any_name() {
    for (size_t at = 0; at < pattern_.size(); ++at) {
      if (live_[at] && is_word(pattern_.substr(at, 1), ".*?")) {
        live_[at + 1] = true;
      }
    }
  }

  bool matched() const { return live_.back(); }

 private:
  void pass_stars() {
    for (size_t at = 0; at < pattern_.size(); ++at) {
      if (live_[at] && pattern_[at] == '*') {
        live_[at + 1] = true;
      }
    }
  }

  std::string_view pattern_;
  std::vector<bool> live_;
};

bool may_select_repeat(std::string_view pattern) {
  GlobStates states(pattern);
  states.read(std::string(kFakeResultsCase) + std::string(kOperatorSuffix) + "aten.");
  states.read_any_name();
  return states.matched() || selects(pattern, kFakeResultsCase) ||
         pattern.find(std::string(kOperatorSuffix) + "aten.") != std::string_view::npos;
}

bool selects_whole_sample_set(std::string_view pattern, std::string_view sample_set) {
  // Only stars match both of these names.
  return selects(pattern, operator_case_id("aten::#.#", sample_set)) &&
         selects(pattern, operator_case_id("aten::%%.%%", sample_set));
}

}  // namespace

const std::vector<std::string>& sample_sets() {
  static const std::vector<std::string> all = {"float32", "float16",   "bfloat16",  "int64", "bool",
                                               "invalid", "float64",   "int32",     "int16", "int8",
                                               "uint8",   "complex64", "complex128"};
  return all;
}

Depth depth_of_sample_set(std::string_view sample_set) {
  return std::ranges::find(sample_sets(), sample_set) - sample_sets().begin() < kStandardSampleSets
             ? Depth::standard
             : Depth::deep;
}

std::string operator_case_id(std::string_view name, std::string_view sample_set) {
  std::string id = "ops." + std::string(name);
  id.replace(id.find("::"), 2, ".");
  return id + (name.find('.') == std::string_view::npos ? ".default" : "") + suffix_of(sample_set);
}

std::string operator_in(std::string_view id) {
  std::string name(family_of_case(id).substr(id.find('.') + 1));
  if (const size_t dot = name.find('.'); dot != std::string::npos) {
    name.replace(dot, 1, "::");
  }
  return name.ends_with(".default") ? name.substr(0, name.rfind('.')) : name;
}

std::string dtype_in(std::string_view id) {
  constexpr std::string_view key = "/dtype=";
  const size_t start = id.find(key);
  return start == std::string_view::npos ? "" : std::string(id.substr(start + key.size()));
}

bool may_select(std::string_view pattern, std::string_view sample_set) {
  GlobStates states(pattern);
  states.read("ops.aten.");
  states.read_any_name();
  if (pattern == "ops" || states.matched() || (sample_set == "float32" && may_select_repeat(pattern))) {
    return true;
  }
  states.read(suffix_of(sample_set));
  return states.matched();
}

std::vector<std::string> sample_sets_reached(const Selection& selection) {
  std::vector<std::string> reached;
  for (const std::string& sample_set : sample_sets()) {
    const bool deep_enough = depth_of_sample_set(sample_set) <= selection.depth;
    const auto wants = [&](const std::string& pattern) {
      const bool is_id =
          pattern.find_first_of("*?") == std::string::npos && pattern.ends_with(suffix_of(sample_set));
      return (deep_enough || is_id) && may_select(pattern, sample_set);
    };
    const auto skips = [&](const std::string& pattern) {
      return selects_whole_sample_set(pattern, sample_set);
    };
    const bool wanted = selection.only.empty() ? deep_enough : std::ranges::any_of(selection.only, wants);
    if (selection.depth != Depth::quick && wanted && std::ranges::none_of(selection.skip, skips)) {
      reached.push_back(sample_set);
    }
  }
  return reached;
}

}  // namespace conform
