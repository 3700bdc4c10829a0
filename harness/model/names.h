#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace conform {

/// The spelling of enumerators in files and on the command line.
/// Defined for Level, Profile, Depth, WorkerKind, Outcome, SkipKind, Route, Change, Shift, Gate and Ending.
template <typename Enum>
const std::vector<std::string>& names();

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

/// The areas of the built-in cases, in the order in which they run and are shown.
const std::vector<std::string>& areas();

/// Orders areas as `areas()` does, with a vendor's own after those, by name.
bool area_before(std::string_view left, std::string_view right);

/// The words that --with takes.
const std::vector<std::string>& opt_ins();

/// PyTorch's names of the dtypes, without "torch.".
const std::vector<std::string>& dtypes();

/// The name in `dtypes()` for a spelling such as "torch.float32", "Float32", "fp32" or "float".
std::optional<std::string> normal_dtype(std::string_view spelling);

/// "; did you mean 'x'?" for the valid word nearest to `word`, or nothing when none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& valid);

}  // namespace conform
