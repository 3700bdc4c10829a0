#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace conform {

/// The areas of the built-in cases, in the order in which they run and are shown.
const std::vector<std::string>& areas();

/// Orders areas as `areas()` does, with a vendor's own after those, by name.
bool area_before(std::string_view left, std::string_view right);

/// The words that --with takes.
const std::vector<std::string>& opt_ins();

}  // namespace conform
