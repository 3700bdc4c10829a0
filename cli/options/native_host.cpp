#include "cli/options/native_host.h"

#include <algorithm>

#include "cli/options/installation.h"
#include "harness/base/posix.h"
#include "harness/base/text.h"
#include "harness/base/version.h"
#include "harness/supervisor/diagnosis/elf_file.h"
#include "harness/supervisor/diagnosis/library_version.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSearchVariable = "LD_LIBRARY_PATH";

fs::path first_with_libtorch(const std::vector<fs::path>& folders) {
  std::error_code ignored;
  const auto found = std::ranges::find_if(
      folders, [&](const fs::path& folder) { return fs::exists(folder / "libtorch_cpu.so", ignored); });
  return found == folders.end() ? fs::path() : fs::canonical(*found, ignored);
}

}  // namespace

void choose_libtorch(WorkerOptions& worker) {
  const auto given = worker.environment.find(kSearchVariable);
  const std::string search =
      given != worker.environment.end() ? given->second : environment_variable(kSearchVariable);
  const std::vector<std::string> entries = split(search, ':');
  fs::path folder = first_with_libtorch({entries.begin(), entries.end()});
  if (folder.empty()) {
    folder = first_with_libtorch(ElfFile(worker.host.front()).search_folders());
    // Only where the run path falls short: conda's lib/ would break a system debugger that is the launcher.
    if (const fs::path wanted = first_with_libtorch({environment_libtorch()});
        !environment_libtorch().empty() && !wanted.empty() && wanted != folder) {
      folder = wanted;
      worker.environment[kSearchVariable] = (search.empty() ? "" : search + ":") + folder.string();
    }
  }

  const std::string version = folder.empty() ? "" : installed_version(folder.parent_path());
  const std::string built_for = "openreg-conform was built for PyTorch " + built_for_torch();
  if (folder.empty() && is_wheel()) {
    worker.unfit = {.cause = built_for + ", and this environment has none",
                    .next_step = "Install it, or name libtorch's folder with --env LD_LIBRARY_PATH=DIR."};
  } else if (!version.empty() && minor_of(version) != minor_of(built_for_torch())) {
    worker.unfit = {.cause = built_for + ", but " + folder.string() + " has " + version,
                    .next_step = is_wheel() ? "Build it again from its source: python -m pip install "
                                              "--force-reinstall --no-deps --no-cache-dir SOURCE"
                                            : "Build it again against that PyTorch, in a new build folder."};
  }
}

}  // namespace conform
