#pragma once

#include <filesystem>
#include <string>

/// Where this program's parts and the programs that it starts are. Its parts are found from its own file, in
/// the layout of cmake/Layout.cmake.
namespace conform {

std::string tool_version();

std::filesystem::path library_folder();
std::filesystem::path python_folder();
std::filesystem::path share_folder();

bool built_with_python();
/// A python3 beside this program, else the one that the build used, else the one on PATH; or empty.
std::filesystem::path default_python();

/// How a shell in any folder can start this program, which was started as `invoked_as`.
std::string own_command(const std::string& invoked_as);

/// The absolute path of the program that a shell would start for `name`; or empty.
std::filesystem::path find_program(const std::string& name);

/// Absolute, with symbolic links kept: a virtual environment's Python and a library's $ORIGIN depend on them.
std::filesystem::path absolute_path(const std::filesystem::path& path);

/// Empty when it is not set.
std::string environment_variable(const char* name);

}  // namespace conform
