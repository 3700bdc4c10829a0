#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

namespace conform {

/// How the user named the backend.
struct BackendSource {
  std::string
      device_type;  ///< `cuda` or `cpu`, in place of libraries and modules. Empty for a vendor's backend.
  std::vector<std::string> libraries;  ///< Absolute paths.
  std::vector<std::string> modules;
  bool entry_points = false;
  std::string init;  ///< `module:function` or a C function, to call after those. May be empty.
  std::string name;
  std::string compiler;      ///< The vendor's torch.compile backend. May be empty.
  std::vector<int> devices;  ///< Empty means all.

  bool is_package() const { return !modules.empty() || entry_points; }
  bool is_bare() const { return device_type.empty() && !is_package(); }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BackendSource, device_type, libraries, modules, entry_points,
                                                init, name, compiler, devices)

}  // namespace conform
