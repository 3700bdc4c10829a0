#include "cli/commands/commands.h"
#include "cli/options/installation.h"
#include "cli/options/values.h"
#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/gate/verdict.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

std::string with_name(std::string text, const std::string& name) {
  constexpr std::string_view mark = "@NAME@";
  for (size_t place = text.find(mark); place != std::string::npos; place = text.find(mark, place)) {
    text.replace(place, mark.size(), name);
  }
  return text;
}

}  // namespace

int new_command(const Arguments& arguments) {
  const std::string name = parse_device_name(arguments.subjects.front());
  const fs::path out = arguments.out.empty() ? name : arguments.out;
  if (std::error_code ignored;
      fs::exists(out, ignored) && (!fs::is_directory(out, ignored) || !fs::is_empty(out, ignored))) {
    throw InputError(printable(out.string()) + " exists, and is no empty folder\nChoose another with --out.");
  }
  const fs::path skeleton = share_folder() / "skeleton";
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(skeleton)) {
    if (entry.path().extension() == ".in") {
      const std::string file = entry.path().lexically_relative(skeleton).replace_extension();
      // Packaging leaves hidden folders out.
      replace_file(out / ((file.starts_with("github/") ? "." : "") + with_name(file, name)),
                   with_name(read_input(entry.path()), name));
    }
  }
  print("Wrote the backend torch_" + name + " to " + printable(out.string()) +
        ". Build it and check it:\n\n  " + printable(shell_command({"cd", out})) +
        "\n  python -m pip install --no-build-isolation .\n  openreg-conform --config conformance.json\n"
        "  openreg-conform next conformance-report\n");
  return kExitPassed;
}

}  // namespace conform
