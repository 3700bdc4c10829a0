#include "harness/supervisor/diagnosis/library_version.h"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "harness/base/posix.h"
#include "harness/base/text.h"
#include "harness/supervisor/diagnosis/elf_file.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestFile = size_t{8} << 20;
constexpr int kPackageDepth = 5;

/// The digits and dots that start `text`, after any of the `skipped` characters.
std::string leading_number(std::string_view text, std::string_view skipped) {
  text = text.substr(0, 64);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(skipped)));
  text = text.substr(0, text.find_first_not_of("0123456789."));
  while (text.ends_with('.')) {
    text.remove_suffix(1);
  }
  return text.starts_with('.') ? "" : std::string(text);
}

/// The first number that follows `key` in `text`.
std::string number_after(std::string_view text, std::string_view key, std::string_view skipped) {
  for (size_t found = text.find(key); found != std::string_view::npos; found = text.find(key, found + 1)) {
    if (std::string number = leading_number(text.substr(found + key.size()), skipped); !number.empty()) {
      return number;
    }
  }
  return "";
}

void add_search_path_clues(const ElfFile& file, std::vector<VersionClue>& clues) {
  for (const fs::path& folder : file.search_folders()) {
    const fs::path root = (folder / "..").lexically_normal().parent_path();
    if (std::string version = installed_version(root); !version.empty()) {
      clues.push_back({std::move(version), "its run path " + folder.string()});
    }
  }
}

/// Looks for the installed package that owns the library, and for the PyTorch that this pins.
void add_package_clues(const fs::path& library, std::vector<VersionClue>& clues) {
  fs::path folder = library.parent_path();
  for (int level = 0; level < kPackageDepth && folder.has_relative_path(); ++level) {
    const std::string listed = library.lexically_relative(folder).string() + ',';
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      const fs::path& package = entry->path();
      if (package.extension() != ".dist-info" ||
          read_start(package / "RECORD", kLongestFile).find(listed) == std::string::npos) {
        continue;
      }
      std::string version =
          number_after(read_start(package / "METADATA", kLongestFile), "Requires-Dist: torch", " (=~");
      if (!version.empty()) {
        clues.push_back({std::move(version), "the requirements in " + package.filename().string()});
      }
    }
    folder = folder.parent_path();
  }
}

/// Finds text such as "torch-2.9.1", "PyTorch 2.9.1" or "TORCH_VERSION=2.9.1".
void add_text_clue(std::string_view bytes, std::vector<VersionClue>& clues) {
  for (const std::string_view key : {"TORCH_VERSION", "torch_version", "torch", "Torch"}) {
    for (size_t found = bytes.find(key); found != std::string_view::npos;
         found = bytes.find(key, found + 1)) {
      std::string version = leading_number(bytes.substr(found + key.size()), " -_=:/v");
      // PyTorch's own messages mention releases, but by two numbers.
      if (std::ranges::count(version, '.') == 2) {
        clues.push_back({std::move(version), "text in the file"});
        return;
      }
    }
  }
}

}  // namespace

std::string installed_version(const fs::path& root) {
  for (const char* header :
       {"include/torch/headeronly/version.h", "include/torch/csrc/api/include/torch/version.h"}) {
    const std::string text = read_start(root / header, kLongestFile);
    const std::vector<std::string> parts = {number_after(text, "define TORCH_VERSION_MAJOR", " "),
                                            number_after(text, "define TORCH_VERSION_MINOR", " "),
                                            number_after(text, "define TORCH_VERSION_PATCH", " ")};
    if (std::ranges::none_of(parts, &std::string::empty)) {
      return join(parts, ".");
    }
  }
  // Other packages have a version.py too, the backend's own among them.
  if (root.filename() == "torch") {
    return number_after(read_start(root / "version.py", kLongestFile), "__version__", " ='\"");
  }
  return root.filename() == "libtorch" ? leading_number(read_start(root / "build-version", 64), "") : "";
}

std::vector<VersionClue> torch_version_clues(const fs::path& library) {
  const ElfFile file(library);
  std::vector<VersionClue> clues;
  add_search_path_clues(file, clues);
  add_package_clues(library, clues);
  add_text_clue(file.bytes(), clues);
  return clues;
}

}  // namespace conform
