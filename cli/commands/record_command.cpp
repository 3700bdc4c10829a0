#include <unistd.h>

#include <cstdlib>

#include "cli/commands/commands.h"
#include "cli/commands/user_program.h"
#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/cases.h"
#include "harness/gate/verdict.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

void ask_python_to_record(const fs::path& folder, bool keep_values) {
  add_program_hook();
  setenv("OPENREG_CONFORM_RECORD", folder.c_str(), 1);
  keep_values ? setenv("OPENREG_CONFORM_KEEP_VALUES", "1", 1) : unsetenv("OPENREG_CONFORM_KEEP_VALUES");
}

}  // namespace

int record_command(const Arguments& arguments) {
  const Words& command = arguments.subjects;
  const fs::path program = user_program(arguments, "--out DIR -- python train.py");
  const std::string name = arguments.workload.empty() ? program_name(command) : arguments.workload;
  if (!is_workload_name(name)) {
    throw InputError("--name: " + in_quotes(name) + " cannot name a workload; use letters, digits, _ and -");
  }
  // Before the program runs, which may take hours.
  if (std::error_code error;
      (!fs::create_directories(arguments.out, error) && error) || access(arguments.out.c_str(), W_OK) != 0) {
    throw InputError("cannot write to the folder " + arguments.out + "\nChoose another with --out.");
  }

  const PrivateFolder folder;
  ask_python_to_record(folder.path(), arguments.keep_values);
  const ExitStatus status = run_program(program, command, [](pid_t /*child*/) {}).status;
  const int code = status.signal != 0 ? kExitSignalBase + status.signal : status.code;
  Recording recording = finish_recording(folder.path(), arguments.out, name);
  if (recording.operators.empty()) {
    print_error(
        fs::exists(folder.path() / "claimed")
            ? "nothing was recorded: the program made no operator call"
            : "nothing was recorded: the command started no Python that imported torch and read PYTHONPATH");
    return code == kExitPassed ? kExitBadInput : code;
  }
  // A replay has no case for these.
  const Catalog catalog = catalog_for(arguments);
  std::erase_if(recording.operators,
                [&](const auto& entry) { return !why_left_out(catalog, entry.first).empty(); });
  print_error("recorded " + counted(recording.uses(), "call") + " of " +
              counted(recording.operators.size(), "overload") +
              (code == kExitPassed ? "" : " before the program failed") + " in " + recording.file.string() +
              "\nReplay them: openreg-conform --backend B " +
              shell_command({"--cases", arguments.out, "--only", "workload." + name + ".*"}));
  return code;
}

}  // namespace conform
