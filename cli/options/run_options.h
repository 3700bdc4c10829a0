#pragma once

#include "cli/options/arguments.h"
#include "harness/supervisor/options.h"

namespace conform {

/// The workers' variables, and the search paths that they inherit: those decide what loads, and the shell
/// that a rerun command is pasted into may have others. Their entries are made absolute.
std::map<std::string, std::string> portable_environment(const Arguments& arguments);

/// Whether a module may come from the current folder, where the Python host looks last.
bool is_in_current_folder(const std::string& module);

/// Whether the workers run without Python.
bool is_native(const Arguments& arguments);

/// The host and its environment alone. Throws InputError.
WorkerOptions host_options(const Arguments& arguments);

/// Finds the backends, the host and the launcher that the arguments name, and builds the rerun command.
/// Throws InputError for whatever can be seen to be wrong before a worker starts.
SupervisorOptions supervisor_options(const Arguments& arguments);

FlagValues flag_values(const Arguments& arguments);

/// What was typed, as a shell in any folder would take it.
std::string command_line(const Arguments& arguments);

}  // namespace conform
