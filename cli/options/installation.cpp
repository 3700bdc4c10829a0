#include "cli/options/installation.h"

#include <unistd.h>

#include <cstdlib>

#include "harness/base/errors.h"
#include "harness/base/posix.h"
#include "harness/base/text.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

fs::path own_file() { return fs::read_symlink("/proc/self/exe"); }

fs::path prefix() { return own_file().parent_path().parent_path(); }

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::string tool_version() { return OPENREG_VERSION; }

fs::path library_folder() { return prefix() / "lib" / "openreg-conform"; }

bool is_wheel() { return OPENREG_IS_WHEEL; }

fs::path python_folder() { return is_wheel() ? prefix().parent_path() : library_folder() / "python"; }

fs::path share_folder() { return prefix() / "share" / "openreg-conform"; }

bool built_with_python() { return OPENREG_HAS_PYTHON; }

std::string built_for_torch() { return OPENREG_TORCH_VERSION; }

std::string newest_tested_torch() { return OPENREG_NEWEST_TORCH; }

fs::path environment_libtorch() { return is_wheel() ? environment_variable("OPENREG_CONFORM_LIBTORCH") : ""; }

fs::path default_python() {
  const fs::path launcher = is_wheel() ? environment_variable("OPENREG_CONFORM_PYTHON") : "";
  for (const fs::path& candidate :
       {launcher, own_file().parent_path() / "python3", fs::path(OPENREG_BUILD_PYTHON)}) {
    if (is_program(candidate)) {
      return candidate;
    }
  }
  return find_program("python3");
}

std::string own_command(const std::string& invoked_as) {
  if (std::string chosen = environment_variable("OPENREG_CONFORM_COMMAND"); !chosen.empty()) {
    return chosen;
  }
  const fs::path found = find_program(invoked_as);
  std::error_code ignored;
  if (!fs::equivalent(found, own_file(), ignored)) {
    return own_file();
  }
  return invoked_as.find('/') == std::string::npos ? invoked_as : found.string();
}

fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_program(name) ? absolute_path(name) : fs::path();
  }
  for (const std::string& folder : split(environment_variable("PATH"), ':')) {
    if (const fs::path candidate = fs::path(folder) / name; is_program(candidate)) {
      return absolute_path(candidate);
    }
  }
  return {};
}

fs::path absolute_path(const fs::path& path) {
  fs::path result;
  for (const fs::path& part : fs::absolute(path)) {
    std::error_code ignored;
    // After a symbolic link, ".." does not lead back to where the path came from.
    if (part == ".." && fs::is_directory(fs::symlink_status(result, ignored))) {
      result = result.parent_path();
    } else if (part != "." && !part.empty()) {
      result /= part;
    }
  }
  return result;
}

fs::path own_part(fs::path path) {
  if (!fs::exists(path)) {
    throw HarnessError(path.string() + " is missing; build or install openreg-conform again");
  }
  return path;
}

}  // namespace conform
