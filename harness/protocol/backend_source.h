#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

namespace conform {

/// How the user named the backend.
struct BackendSource {
  std::vector<std::string> libraries;  ///< Absolute paths.
  std::vector<std::string> modules;
  bool entry_points = false;
  std::string init;  ///< `module:function` or a C function, to call after those. May be empty.
  std::string name;
  std::string compiler;      ///< The vendor's torch.compile backend. May be empty.
  std::vector<int> devices;  ///< Empty means all.

  bool is_bare() const { return modules.empty() && !entry_points; }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BackendSource, libraries, modules, entry_points, init, name,
                                                compiler, devices)

}  // namespace conform
