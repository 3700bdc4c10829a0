#include <algorithm>
#include <array>
#include <ctime>

#include "cli/commands/commands.h"
#include "cli/commands/earlier_run.h"
#include "cli/commands/output_folder.h"
#include "cli/commands/script_opening.h"
#include "cli/options/config_draft.h"
#include "cli/options/installation.h"
#include "cli/options/run_options.h"
#include "cli/options/values.h"
#include "cli/terminal/console.h"
#include "cli/terminal/progress.h"
#include "harness/base/errors.h"
#include "harness/base/fingerprint.h"
#include "harness/base/json_fields.h"
#include "harness/base/text.h"
#include "harness/gate/baseline_review.h"
#include "harness/gate/verdict.h"
#include "harness/results/workloads.h"
#include "harness/supervisor/process/event_loop.h"
#include "harness/supervisor/process/watchdog.h"
#include "reports/reports.h"
#include "reports/text/terminal.h"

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

/// Paths and the choice of devices are left out: they differ between machines.
std::string plan_fingerprint(const Arguments& arguments, const Plan& whole) {
  const Selection& selection = arguments.selection;
  std::set<std::string> probe_files;
  for (const PlannedCase& planned : whole) {
    probe_files.insert(planned.definition->probe.python_file);
  }
  std::vector<std::string> parts{tool_version(),
                                 fingerprint_of(whole),
                                 fingerprint_of_files({probe_files.begin(), probe_files.end()}),
                                 std::to_string(arguments.seed),
                                 name_of(selection.depth),
                                 join({selection.with.begin(), selection.with.end()}, ","),
                                 join({selection.absent.begin(), selection.absent.end()}, ","),
                                 is_native(arguments) ? "native" : "python",
                                 arguments.init,
                                 arguments.compiler};
  if (arguments.arithmetic != Arithmetic() || !arguments.refusals.empty()) {
    parts.push_back(arguments.arithmetic.describe() + join(arguments.refusals, "\n"));
  }
  if (!arguments.launcher.empty()) {
    std::vector<std::string> words = arguments.launcher;
    words.front() = fs::path(words.front()).filename();
    parts.push_back(shell_command(words));
  }
  if (!arguments.case_folders.empty()) {
    parts.push_back(fingerprint_of_files(arguments.case_folders));
  }
  for (const VendorTolerance& tolerance : arguments.bounds) {
    parts.push_back(dump_json(nlohmann::json(tolerance)));
  }
  for (const auto& [key, value] : arguments.environment) {
    if (!is_search_path(key)) {
      parts.push_back(join({key, value}, "="));
    }
  }
  return fingerprint(join(parts, "\n"));
}

/// Runs the plan and judges it.
void execute_plan(const Arguments& arguments, const Catalog& catalog, const Plan& plan,
                  SupervisorOptions options, Run& run, const EarlierTry& earlier = {}) {
  options.script_opening = [&](const BackendInfo& backend) {
    return script_opening(arguments, options.worker, backend);
  };
  const Clock::time_point start = Clock::now();
  const std::optional<EventFile> events =
      arguments.events.empty() ? std::nullopt : std::optional(EventFile(arguments.events));
  Progress progress(plan.size(), /*quiet=*/arguments.subcommand == Subcommand::doctor,
                    events ? &*events : nullptr);
  supervise(catalog, plan, options, run, progress, earlier);
  run.seconds = json_fields::rounded_seconds(run.seconds + seconds_since(start));
  run.verdict = judge(run);
}

/// The catalog is gone when it returns, which leaves the reports more memory.
Run check_backend(const Arguments& arguments, OutputFolder& folder, std::vector<std::string> notes) {
  SupervisorOptions options = supervisor_options(arguments);
  options.journal = folder.journal();
  std::optional<BaselineFile> baseline;
  if (!arguments.baseline.empty()) {
    baseline.emplace(JsonFile(arguments.baseline));
  }
  SampleCache cache(options.worker);
  const Catalog catalog = catalog_for(arguments, samples_for(arguments, cache));
  Plan plan = make_plan(catalog, arguments.selection);

  Run run = blank_run(arguments, catalog);
  check_required_workloads(run);
  run.notes = std::move(notes);
  for (const std::string& demand : arguments.unjudged) {
    run.notes.push_back("The config's " + demand +
                        " was not judged, since the run has only some of the cases.");
  }
  for (const std::string& file : catalog.unread_files) {
    run.notes.push_back(note_on_unread_file(file));
  }
  run.plan = plan_fingerprint(arguments, plan);
  plan = shard_of(catalog, arguments.selection, std::move(plan));
  if (arguments.selection.shard) {
    std::ranges::transform(plan, std::back_inserter(run.positions), &PlannedCase::position);
  }
  std::optional<BaselineReviewer> reviewer;
  if (baseline) {
    options.reviewer = &reviewer.emplace(*baseline, catalog);
    reviewer->open(run);
  }
  folder.create();
  const EarlierTry earlier = arguments.resume ? earlier_try(folder, run) : EarlierTry();
  execute_plan(arguments, catalog, plan, options, run, earlier);
  return run;
}

}  // namespace

Run blank_run(const Arguments& arguments, const Catalog& catalog) {
  return {.tool_version = tool_version(),
          .command = command_line(arguments),
          .label = arguments.label,
          .started = utc_now(),
          .seed = arguments.seed,
          .generator = kGeneratorVersion,
          .selection = arguments.selection,
          .policy = arguments.policy,
          .precision = arguments.arithmetic.describe(),
          .flags = flag_values(arguments),
          .backend = {.sources = arguments.device_type.empty() ? arguments.backends
                                                               : std::vector{arguments.device_type}},
          .requirements = catalog.requirements,
          .capabilities = catalog.providers,
          .workload_cases = catalog.workloads};
}

SampleSets samples_for(const Arguments& arguments, SampleCache& cache) {
  const std::vector<std::string> wanted = sample_sets_reached(arguments.selection);
  if (is_native(arguments)) {
    return {.lacks_python = !wanted.empty()};
  }
  if (SampleSets cached = cache.read(wanted); cached.by_name.size() == wanted.size()) {
    return cached;
  }
  // Recording takes long enough that bad input is refused first.
  make_plan(catalog_for(arguments, {.failure = "it has not begun"}), arguments.selection);
  Progress progress(0, /*quiet=*/true);
  return cache.read_or_record(wanted, progress);
}

int run_command(Arguments arguments) {
  OutputFolder folder(arguments.out.empty() ? kDefaultOutputFolder : arguments.out);
  std::vector<std::string> notes =
      arguments.rerun_failed ? select_failed(folder, arguments) : std::vector<std::string>();
  // First of all: if the library was not even built, an earlier green report must not stand for this run.
  if (arguments.resume || arguments.rerun_failed) {
    folder.clear_reports();
  } else {
    folder.clear();
  }
  PrivateFolder::remove_abandoned();
  const Watchdog watchdog;
  return publish(check_backend(arguments, folder, std::move(notes)), folder.path());
}

int doctor_command(const Arguments& arguments) {
  if (std::error_code ignored; fs::exists(arguments.write_config, ignored)) {
    throw InputError("--write-config: " + arguments.write_config +
                     " exists\nName another file, or remove it.");
  }
  const SupervisorOptions options = supervisor_options(arguments);
  const Catalog catalog = catalog_for(arguments);
  const Watchdog watchdog;
  Arguments narrowed = arguments;
  narrowed.policy.require.reset();
  narrowed.policy.workloads.clear();
  narrowed.selection.only = {"registration", "precision"};
  for (const auto& [capability, id] : catalog.providers) {
    narrowed.selection.only.push_back(id);
  }
  narrowed.selection.skip = {std::string(kCleanExitCase)};

  Run run = blank_run(narrowed, catalog);
  execute_plan(narrowed, catalog, make_plan(catalog, narrowed.selection), options, run);
  print(TerminalText{.colour = use_colour()}.diagnosis(run));
  if (!arguments.write_config.empty() && run.ending == Ending::finished) {
    replace_file(arguments.write_config, draft_config(arguments, run, arguments.write_config));
    print("Wrote " + printable(arguments.write_config) + "\n");
  }
  return exit_code(run);
}

}  // namespace conform
