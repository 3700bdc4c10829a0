#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "cli/options/arguments.h"
#include "harness/supervisor/process/processes.h"

/// The Python program that `record` and `shadow` run.
namespace conform {

/// The file of the command after `--`. Throws InputError.
std::filesystem::path user_program(const Arguments& arguments, const std::string& example);

/// That of the script, or of the module after -m, as a workload may have it.
std::string program_name(const std::vector<std::string>& command);

/// Has the programs that this process starts load the package's hook.
void add_program_hook();

struct ProgramExit {
  ExitStatus status;
  int interrupted_by = 0;  ///< The last signal that asked this process to stop.
};

/// The program shares our terminal and streams. We outlive it, to save what it has left. `heartbeat` gets its
/// id a few times a second.
ProgramExit run_program(const std::filesystem::path& program, const std::vector<std::string>& command,
                        const std::function<void(pid_t)>& heartbeat);

}  // namespace conform
