#pragma once

#include <filesystem>
#include <string>

/// Where this program's parts and the programs that it starts are. Its parts are found from its own file, in
/// the layout of cmake/Layout.cmake and cmake/Install.cmake.
namespace conform {

std::string tool_version();

std::filesystem::path library_folder();
std::filesystem::path python_folder();
std::filesystem::path share_folder();
/// The path of a file in those. Throws HarnessError when it is missing.
std::filesystem::path own_part(std::filesystem::path path);

/// Whether pip installed this. `python_folder` is then the site-packages of a whole environment.
bool is_wheel();
bool built_with_python();
std::string built_for_torch();
/// The newest PyTorch that this release was tested with, as "2.16".
std::string newest_tested_torch();

/// The folder of the libtorch in the environment that pip installed this into; or empty.
std::filesystem::path environment_libtorch();
/// That environment's interpreter, else a python3 beside this program, else the one that the build used, else
/// the one on PATH; or empty.
std::filesystem::path default_python();

/// How a shell in any folder can start this program, which was started as `invoked_as`.
std::string own_command(const std::string& invoked_as);

/// The absolute path of the program that a shell would start for `name`; or empty.
std::filesystem::path find_program(const std::string& name);

/// Absolute, with symbolic links kept: a virtual environment's Python and a library's $ORIGIN depend on them.
std::filesystem::path absolute_path(const std::filesystem::path& path);

}  // namespace conform
