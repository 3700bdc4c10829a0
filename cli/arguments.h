#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/run.h"

namespace conform {

enum class Verb { run, list, explain, doctor, report };

/// The command line, with each value checked by itself. Paths are as typed.
struct Arguments {
  Verb verb = Verb::run;
  std::vector<std::string> words;  ///< All that followed the program's name.
  std::string program;             ///< That name.

  std::string subject;  ///< The ID of `explain`, or the RUN of `report`.
  std::string out;      ///< Empty when not given.

  Selection selection;
  std::vector<std::string> case_folders;
  GatePolicy policy;
  bool fail_fast = false;
  uint64_t seed = 0;

  std::vector<std::string> backends;
  std::string name;
  std::vector<int> devices;
  std::optional<double> timeout;
  bool no_fork = false;
  std::vector<std::string> launcher;
  std::string python;
  bool no_python = false;
  std::map<std::string, std::string> environment;
};

/// Returns nothing when it has answered --help or --version. Throws InputError.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace conform
