#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/base/json_input.h"
#include "harness/catalog/arithmetic.h"
#include "harness/catalog/operators/vendor_tolerance.h"
#include "harness/protocol/shadow_files.h"
#include "harness/results/run.h"

namespace conform {

enum class Subcommand {
  run,
  list,
  explain,
  doctor,
  report,
  baseline,
  merge,
  compare,
  record,
  shadow,
  next,
  skeleton,
  schema
};
NLOHMANN_JSON_SERIALIZE_ENUM(Subcommand, {{Subcommand::run, "run"},
                                          {Subcommand::list, "list"},
                                          {Subcommand::explain, "explain"},
                                          {Subcommand::doctor, "doctor"},
                                          {Subcommand::report, "report"},
                                          {Subcommand::baseline, "baseline"},
                                          {Subcommand::merge, "merge"},
                                          {Subcommand::compare, "compare"},
                                          {Subcommand::record, "record"},
                                          {Subcommand::shadow, "shadow"},
                                          {Subcommand::next, "next"},
                                          {Subcommand::skeleton, "new"},
                                          {Subcommand::schema, "schema"}})

/// An entry of the config's "skip" or "timeouts".
struct CaseRule {
  JsonValue source;  ///< Of the pattern.
  std::string pattern;
  std::string reason;
  double seconds = 0;
};

/// The command line and its config, with each value checked by itself. Paths of flags are as typed.
struct Arguments {
  Subcommand subcommand = Subcommand::run;
  std::vector<std::string> words;  ///< All that followed the program's name.
  std::string program;             ///< That name.
  std::set<std::string> given;     ///< The flags among the words.

  std::string config_path;
  std::optional<JsonFile> config;

  std::vector<std::string>
      subjects;     ///< The ID of `explain`, the CMD after `--`, or the RUNs of another subcommand.
  std::string out;  ///< Empty when not given.
  std::string label;
  std::string goal;
  std::string events;
  std::string write_config;
  bool record = false;
  bool keep_values = false;
  std::string workload;  ///< The --name of `record`.

  // Of `shadow`.
  RunsOn runs_on = RunsOn::unknown;
  protocol::CallChoice choice;
  bool no_drift = false;
  std::optional<int> block;  ///< The socket to the process whose block is checked, in place of a command.

  Selection selection;
  std::vector<std::string> case_folders;
  std::vector<CaseRule> skips;
  std::vector<CaseRule> timeouts;
  GatePolicy policy;
  std::vector<std::string> unjudged;  ///< The config's demands that this run is too narrow for, as flags.
  std::string baseline;
  bool no_fallback = false;
  int64_t max_elements = 0;
  std::vector<VendorTolerance> bounds;
  Arithmetic arithmetic;
  std::vector<std::string> refusals;
  bool fail_fast = false;
  bool resume = false;
  bool rerun_failed = false;
  size_t jobs = 1;
  uint64_t seed = 0;

  std::vector<std::string> backends;
  std::string device_type;
  std::vector<std::string> import_first;
  std::vector<std::string> preload;
  std::vector<std::string> backend_files;
  std::string init;
  std::string name;
  std::string compiler;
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
