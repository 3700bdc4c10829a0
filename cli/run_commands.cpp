#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/installation.h"
#include "cli/progress.h"
#include "cli/run_options.h"
#include "cli/script_opening.h"
#include "harness/model/errors.h"
#include "harness/model/repro_names.h"
#include "harness/model/text.h"
#include "harness/model/verdict.h"
#include "harness/supervisor/corpus_cache.h"
#include "harness/supervisor/event_loop.h"
#include "harness/supervisor/journal.h"
#include "reports/reports.h"
#include "reports/terminal.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
  return text.data();
}

void make_output_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK | X_OK) != 0) {
    error.assign(errno, std::generic_category());
  }
  if (error) {
    throw InputError("cannot write to the folder " + folder.string() + ": " + error.message() +
                     "\nChoose another with --out.");
  }
}

void remove_earlier_run(const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_directory(folder, ignored)) {
    make_output_folder(folder);
    remove_reports(folder);
    fs::remove(folder / kJournalFile, ignored);
  }
}

/// Records what the cache lacks, which takes long enough that bad input is refused first.
Corpus corpus_for(const Arguments& arguments, CorpusCache& cache) {
  const std::vector<std::string> wanted = sweeps_reached(arguments.selection);
  if (is_native(arguments)) {
    return {.lacks_python = !wanted.empty()};
  }
  if (Corpus cached = cache.read(wanted); cached.sweeps.size() == wanted.size()) {
    return cached;
  }
  make_plan(catalog_for(arguments, {.failure = "it has not begun"}), arguments.selection);
  Progress progress(0, /*quiet=*/true);
  return cache.read_or_record(wanted, progress);
}

/// Runs the plan and judges it.
Run conduct(const Arguments& arguments, const Catalog& catalog, const Plan& plan,
            const SupervisorOptions& options) {
  const Clock::time_point start = Clock::now();
  std::vector<std::string> command{own_command(arguments.program)};
  command.insert(command.end(), arguments.words.begin(), arguments.words.end());

  Run run;
  run.tool_version = tool_version();
  run.command = shell_command(command);
  run.started = utc_now();
  run.seed = arguments.seed;
  run.selection = arguments.selection;
  run.policy = arguments.policy;
  run.backend.sources = arguments.backends;
  run.requirements = catalog.requirements;
  run.capabilities = catalog.providers;

  Progress progress(plan.size(), /*quiet=*/arguments.verb == Verb::doctor);
  supervise(catalog, plan, options, run, progress);
  run.seconds = seconds_since(start);
  run.verdict = judge(run);
  if (std::ranges::any_of(run.results, [](const Result& result) { return !result.op.script.empty(); })) {
    run.script_opening = script_opening(arguments, options.worker, run.backend);
  }
  return run;
}

void print_outcome(const Run& run) {
  const TerminalText text{.colour = use_colour()};
  if (run.load_failure) {
    print(text.load_failure(*run.load_failure));
  } else {
    print(text.summary(run));
  }
}

void print_location(const fs::path& folder) {
  print("Reports: " + printable((folder / "report.html").string()) +
        ", with report.json, junit.xml and summary.md\n");
}

}  // namespace

int run_command(const Arguments& arguments) {
  const fs::path folder = arguments.out.empty() ? "conformance-report" : arguments.out;
  // First of all: if the library was not even built, an earlier green report must not stand for this run.
  remove_earlier_run(folder);

  SupervisorOptions options = supervisor_options(arguments);
  options.journal = folder / kJournalFile;
  CorpusCache cache(options.worker);
  const Catalog catalog = catalog_for(arguments, corpus_for(arguments, cache));
  const Plan plan = make_plan(catalog, arguments.selection);
  make_output_folder(folder);
  make_output_folder(folder / kReproFolder);

  const Run run = conduct(arguments, catalog, plan, options);
  // Files before the terminal, whose reader may be slow or gone.
  try {
    write_reports(run, folder);
  } catch (const HarnessError& error) {
    print_outcome(run);
    print_error(error.what());
    return exit_code(run) == kExitPassed ? kExitIncomplete : exit_code(run);
  }
  print_outcome(run);
  print_location(folder);
  return exit_code(run);
}

int doctor_command(const Arguments& arguments) {
  const SupervisorOptions options = supervisor_options(arguments);
  const Catalog catalog = catalog_for(arguments);
  Arguments narrowed = arguments;
  narrowed.selection.only = {"registration"};
  for (const auto& [capability, id] : catalog.providers) {
    narrowed.selection.only.push_back(id);
  }
  narrowed.selection.skip = {std::string(kCleanExitCase)};

  const Run run = conduct(narrowed, catalog, make_plan(catalog, narrowed.selection), options);
  print(TerminalText{.colour = use_colour()}.diagnosis(run));
  return exit_code(run);
}

int report_command(const Arguments& arguments) {
  Run run = read_run(arguments.subject);
  // The file may come from anywhere, so it does not choose where scripts are written.
  ReproNames names;
  for (Result& result : run.results) {
    names.assign(result);
  }
  fs::path folder = arguments.out;
  if (folder.empty()) {
    folder = fs::is_directory(arguments.subject) ? fs::path(arguments.subject)
                                                 : absolute_path(arguments.subject).parent_path();
  }
  make_output_folder(folder);
  write_reports(run, folder);
  print_outcome(run);
  print_location(folder);
  return kExitPassed;
}

}  // namespace conform
