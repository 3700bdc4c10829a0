#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cli/commands/commands.h"
#include "cli/commands/output_folder.h"
#include "cli/commands/script_opening.h"
#include "cli/commands/user_program.h"
#include "cli/options/installation.h"
#include "cli/options/run_options.h"
#include "cli/terminal/console.h"
#include "cli/terminal/progress.h"
#include "harness/base/json_fields.h"
#include "harness/base/posix.h"
#include "harness/catalog/operators/cases.h"
#include "harness/gate/baseline_review.h"
#include "harness/gate/verdict.h"
#include "harness/supervisor/process/event_loop.h"
#include "harness/supervisor/process/watchdog.h"
#include "harness/supervisor/shadow_folder.h"
#include "reports/summary/tally.h"

namespace conform {
namespace {

protocol::ShadowSettings shadow_settings(const Arguments& arguments, const WorkerOptions& worker,
                                         const Catalog& catalog) {
  protocol::ShadowSettings settings{
      .worker = {worker.backend, worker.seed, worker.tolerances, worker.arithmetic, worker.refusals},
      .runs_on = arguments.runs_on,
      .choice = arguments.choice,
      .drift = !arguments.no_drift,
      .policies = catalog.policies};
  for (const Case& point : catalog.cases) {
    for (const char* key : {"twin", "twin_file"}) {
      if (const std::string name = operator_of(point); !name.empty() && point.parameters.contains(key)) {
        settings.twins[name][key] = point.parameters[key];
      }
    }
  }
  return settings;
}

/// Shows the progress of a program, and ends one that the backend keeps waiting.
class ProgramWatch {
 public:
  ProgramWatch(ShadowFolder& folder, double timeout) : folder_(folder), timeout_(timeout) {}

  /// `program` is the process that was started, or the one that started us.
  void heartbeat(pid_t program) {
    read_log();
    // Lines, since a bar would be drawn over the program's own output.
    if (seconds_since(last_shown_) > (isatty(STDERR_FILENO) != 0 ? 5 : 30)) {
      print_error(folder_.progress());
      last_shown_ = Clock::now();
    }
    const std::optional<pid_t> hung = has_hung_ ? std::nullopt : folder_.hung_process(timeout_);
    if (!hung) {
      return;
    }
    has_hung_ = true;
    const pid_t own = *hung == program || (*hung > 1 && is_descendant(*hung)) ? *hung : program;
    kill(own, protocol::stack_signal());
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    kill(own, SIGKILL);
    kill(program, SIGTERM);
  }

  ProgramEnd finish(ProgramEnd end) {
    read_log();
    return has_hung_ ? ProgramEnd{.failure = "made no progress within the --timeout", .has_hung = true}
                     : std::move(end);
  }

 private:
  void read_log() {
    folder_.read_log([](const std::string& site) { print_error("wrong: " + site); });
  }

  ShadowFolder& folder_;
  double timeout_;
  bool has_hung_ = false;
  Clock::time_point last_shown_ = Clock::now();
};

ProgramEnd run_whole_program(const Arguments& arguments, const BackendSource& backend,
                             const std::filesystem::path& program, const ShadowFolder& folder,
                             ProgramWatch& watch) {
  for (const auto& [key, value] : arguments.environment) {
    setenv(key.c_str(), value.c_str(), 1);
  }
  // An installed backend would take the one PrivateUse1 slot.
  setenv("TORCH_DEVICE_BACKEND_AUTOLOAD", "0", 1);
  setenv("OPENREG_CONFORM_IMPORT_FIRST", join(arguments.import_first, ",").c_str(), 1);
  std::vector<std::string> modules = backend.modules;
  modules.emplace_back(backend.entry_points ? "auto" : "");
  setenv("OPENREG_CONFORM_MODULES", join(modules, ",").c_str(), 1);
  setenv("OPENREG_CONFORM_SHADOW", folder.path().c_str(), 1);
  const std::string python_path = environment_variable("PYTHONPATH");
  add_program_hook();
  const auto [status, interrupted_by] =
      run_program(program, arguments.subjects, [&](pid_t child) { watch.heartbeat(child); });
  // Workers may be started next.
  setenv("PYTHONPATH", python_path.c_str(), 1);
  unsetenv("OPENREG_CONFORM_SHADOW");
  if (status.clean()) {
    return {.interrupted_by = interrupted_by};
  }
  return {.failure = status.what_happened(), .signal = status.text(), .interrupted_by = interrupted_by};
}

/// The parent is told the folder, and answers with a line that names its block's exception, if it had one.
ProgramEnd await_block(const Arguments& arguments, const ShadowFolder& folder, ProgramWatch& watch) {
  const pid_t parent = getppid();
  const int socket = arguments.block.value();
  const nlohmann::json answer = {{"folder", folder.path().string()}, {"environment", arguments.environment}};
  if (!write_all(socket, dump_json(answer) + "\n")) {
    throw_system_error("--block: cannot write to that descriptor");
  }
  // A child of the parent's may keep the socket open.
  for (pollfd interest{socket, POLLIN, 0}; getppid() == parent; watch.heartbeat(parent)) {
    if (poll(&interest, 1, 200) > 0) {
      std::string line(200, '\0');
      line.resize(std::max<ssize_t>(read(socket, line.data(), line.size()), 0));
      if (line.empty()) {
        break;
      }
      return {.failure = line == "\n" ? "" : "raised " + one_line(line)};
    }
  }
  return {.failure = "died"};
}

/// A precision that is not declared is one finding, which its own case words.
void add_precision_findings(const Arguments& arguments, const SupervisorOptions& options, Run& run) {
  if (std::ranges::none_of(run.results,
                           [](const Result& result) { return result.message == kUndeclaredPrecision; })) {
    return;
  }
  const Catalog catalog = catalog_for(arguments);
  Run measured = blank_run(arguments, catalog);
  measured.selection = {.only = {precision_case(Product::matrix), precision_case(Product::convolution)},
                        .skip = {std::string(kCleanExitCase)}};
  const Watchdog watchdog;
  Progress progress(0, /*quiet=*/true);
  supervise(catalog, make_plan(catalog, measured.selection), options, measured, progress);
  for (const Result& result : measured.results) {
    if (!result.prerequisite && result.outcome != Outcome::pass && result.outcome != Outcome::unsupported) {
      run.results.push_back(result);
      run.requirements.insert(*catalog.requirements.find(result.requirement));
    }
  }
}

std::string rerun_of_program(const Arguments& arguments) {
  std::vector<std::string> words{"env", "-C", std::filesystem::current_path(),
                                 own_command(arguments.program)};
  words.insert(words.end(), arguments.words.begin(), arguments.words.end());
  words.insert(std::ranges::find(words, "--"), {"--out", "conformance-rerun"});
  return shell_command(words);
}

}  // namespace

int shadow_command(Arguments arguments) {
  OutputFolder out(arguments.out.empty() ? kDefaultOutputFolder : arguments.out);
  out.clear();
  const std::filesystem::path program =
      arguments.block ? "" : user_program(arguments, "--backend B -- python generate.py");
  // What a config demands of a whole run is not for a program to meet.
  arguments.no_python = false;
  arguments.policy = {};
  arguments.selection = {.only = {std::string(kShadowArea)}};
  SupervisorOptions options = supervisor_options(arguments);
  std::optional<BaselineFile> baseline;
  Catalog catalog = catalog_for(arguments);
  if (!arguments.baseline.empty()) {
    // Bad input is refused before the program runs.
    const BaselineReviewer trial(baseline.emplace(JsonFile(arguments.baseline)), catalog);
  }
  Run run = blank_run(arguments, catalog);
  std::erase_if(run.requirements, [](const auto& entry) { return entry.first != kWorkloadCallsMatch; });
  run.requirements.begin()->second.area = kShadowArea;
  run.capabilities.clear();
  run.workload_cases.clear();
  if (!arguments.choice.is_all()) {
    run.notes.emplace_back("Only the calls that --steps, --modules and --operators choose were checked.");
  }
  out.create();

  const StdoutToStderr leaves_stdout_to_the_program;
  PrivateFolder::remove_abandoned();
  ShadowFolder folder(shadow_settings(arguments, options.worker, catalog));
  ProgramWatch watch(folder, options.worker.deadlines.each_case);
  const Clock::time_point start = Clock::now();
  const ProgramEnd end = watch.finish(
      arguments.block ? await_block(arguments, folder, watch)
                      : run_whole_program(arguments, options.worker.backend, program, folder, watch));
  folder.conclude(end, program_name(arguments.subjects), catalog, run);
  run.seconds = json_fields::rounded_seconds(seconds_since(start));
  for (Result& result : run.results) {
    result.seconds = json_fields::rounded_seconds(result.seconds);
    result.rerun = arguments.block ? "" : rerun_of_program(arguments);
    if (!result.op.repro.empty() || result.findings.size() > 1) {
      run.script_opening = script_opening(arguments, options.worker, run.backend);
    }
  }
  if (run.ending != Ending::interrupted) {
    add_precision_findings(arguments, options, run);
  }
  if (baseline) {
    catalog.has_shadowed_program = run.ending == Ending::finished && arguments.choice.is_all();
    const BaselineReviewer reviewer(*baseline, catalog);
    reviewer.open(run);
    for (Result& result : run.results) {
      reviewer.review(result, call_settings(run), run);
    }
  }
  run.verdict = judge(run);
  write_journal(out.journal(), run);
  folder.copy_script_data(run, out.path());
  if (const std::vector<const Result*> failures = Tally(run).failures;
      !failures.empty() && !failures.front()->expected) {
    print("\n" + TerminalText{.colour = use_colour()}.failure(run, *failures.front()) + "\n");
  }
  return publish(run, out.path());
}

}  // namespace conform
