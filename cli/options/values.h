#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "harness/results/run.h"

/// Readers of the values of flags. Each throws InputError, saying what it wanted.
namespace conform {

// PyTorch keeps a device index in a signed byte.
inline constexpr int kHighestDevice = 127;
inline constexpr size_t kMostJobs = 256;

/// Whether the variable's entries are paths, which differ between machines.
inline bool is_search_path(const std::string& key) { return key == "PYTHONPATH" || key == "LD_LIBRARY_PATH"; }

/// The values of --device-type.
inline std::vector<std::string> built_in_devices() { return {"cuda", "cpu"}; }

/// Whether a value of --backend is a path, and not a module or a keyword.
bool names_library(const std::string& backend);
/// Whether it is identifiers joined by dots.
bool is_python_name(const std::string& text);

/// The position of `text` among `choices`.
size_t parse_choice(const std::string& text, const std::vector<std::string>& choices);
uint64_t parse_seed(const std::string& text);
size_t parse_jobs(const std::string& text);
Shard parse_shard(const std::string& text);
double parse_seconds(const std::string& text);
std::vector<int> parse_devices(const std::string& text);
/// "2,5-7,10-" as ranges, each with its first step and its last.
std::vector<std::pair<int64_t, int64_t>> parse_steps(const std::string& text);
std::set<std::string> parse_opt_ins(const std::string& text);
std::string parse_compiler(const std::string& text);
std::string parse_device_name(const std::string& text);
std::pair<std::string, std::string> parse_assignment(const std::string& text);

/// The words of a command, by a POSIX shell's rules for quotes and backslashes. Nothing is expanded.
std::vector<std::string> split_command(const std::string& text);

}  // namespace conform
