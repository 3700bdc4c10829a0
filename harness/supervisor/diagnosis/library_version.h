#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace conform {

/// The version of the PyTorch package or libtorch that is installed at `root`; or empty.
std::string installed_version(const std::filesystem::path& root);

struct VersionClue {
  std::string version;
  std::string source;  ///< Where it was read, to complete "according to ...".
};

/// What a library and its surroundings say of the PyTorch that it was built for, the most reliable first.
/// PyTorch leaves no mark of its version in what links to it, so there may be nothing.
std::vector<VersionClue> torch_version_clues(const std::filesystem::path& library);

}  // namespace conform
