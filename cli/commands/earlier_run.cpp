#include "cli/commands/earlier_run.h"

#include <algorithm>
#include <fstream>

#include "cli/options/run_options.h"
#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/catalog/patterns.h"
#include "harness/gate/verdict.h"
#include "reports/reports.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

bool is_worth_rerunning(const Run& run, const Result& result) {
  return is_fault(result.outcome) || result.outcome == Outcome::blocked || result.outcome == Outcome::error ||
         result.outcome == Outcome::not_run || fails_gate(run, result);
}

/// These decide a case's inputs and how it is judged, so a failure may not show under others.
void inherit_inputs(const Run& earlier, Arguments& arguments) {
  if (!arguments.given.contains("--depth")) {
    arguments.selection.depth = earlier.selection.depth;
  }
  if (!arguments.given.contains("--seed")) {
    arguments.seed = earlier.seed;
  }
  if (!arguments.given.contains("--with")) {
    arguments.selection.with = earlier.selection.with;
  }
  // No flag turns these off, so to leave one out cannot mean that.
  arguments.policy.strict = arguments.policy.strict || earlier.policy.strict;
  arguments.policy.no_new_fallback = arguments.policy.no_new_fallback || earlier.policy.no_new_fallback;
  arguments.no_fallback =
      arguments.no_fallback ||
      std::ranges::any_of(earlier.results,
                          [](const Result& result) { return result.op.check == Check::route; }) ||
      earlier.flags.contains("--no-fallback");
  if (arguments.compiler.empty() && earlier.flags.contains("--compiler")) {
    arguments.compiler = earlier.flags.at("--compiler");
  }
}

std::vector<std::string> note_on_flags(const std::string& source, const FlagValues& before,
                                       const FlagValues& now) {
  const std::vector<std::string> differences = differing_flags(before, now);
  return differences.empty()
             ? differences
             : std::vector{source + " is of a run with other flags: " + join(differences, "; ") + "."};
}

}  // namespace

EarlierTry earlier_try(const OutputFolder& folder, Run& run) {
  const std::string name = printable(folder.journal().string());
  std::ifstream file(folder.journal(), std::ios::binary);
  if (std::error_code ignored; !file && fs::exists(folder.journal(), ignored)) {
    throw InputError("cannot resume: " + name + " cannot be read");
  }
  EarlierTry earlier = read_journal(file, name, [](const Result& /*result*/) {});
  if (earlier.results == 0) {
    print("note: " + name + " has no result to resume from, so the run starts from the beginning\n");
  } else if (earlier.plan != run.plan ||
             earlier.shard != (run.selection.shard ? run.selection.shard->text() : "")) {
    throw InputError(
        "cannot resume: the plan changed (the cases, flags, launcher or config)\nThe journal is of: " +
        one_line(earlier.command, 2000) + "\nRepeat that command, or run without --resume to start again.");
  } else if (earlier.flags) {
    std::ranges::copy(note_on_flags("The journal", *earlier.flags, run.flags), std::back_inserter(run.notes));
  }
  return earlier;
}

std::vector<std::string> select_failed(const OutputFolder& folder, Arguments& arguments) {
  std::error_code ignored;
  const fs::path latest = folder.path() / kReportFile;
  const bool is_set_aside = !fs::exists(latest, ignored) && fs::exists(folder.previous_report(), ignored);
  const Run earlier = read_run(is_set_aside ? folder.previous_report() : latest);
  inherit_inputs(earlier, arguments);

  Selection& selection = arguments.selection;
  std::vector<std::string> ids;
  bool exit_failed = false;
  for (const Result& result : earlier.results) {
    const auto selects_it = [&](const std::string& pattern) { return selects(pattern, result.id); };
    if (is_worth_rerunning(earlier, result) &&
        (selection.only.empty() || std::ranges::any_of(selection.only, selects_it))) {
      ids.push_back(result.id == kRecordedCallsCase ? "ops" : result.id);
      exit_failed = exit_failed || (result.id == kCleanExitCase && is_fault(result.outcome));
    }
  }
  if (ids.empty()) {
    throw InputError("--rerun-failed: no case is selected, since none failed in " +
                     printable(folder.path().string()));
  }
  selection.only = std::move(ids);
  // A bad exit may come of any case that its worker ran.
  if (exit_failed) {
    selection.only = earlier.selection.only;
    selection.skip = earlier.selection.skip;
    selection.shard = earlier.selection.shard;
  }
  fs::rename(latest, folder.previous_report(), ignored);
  return earlier.flags.empty() ? std::vector<std::string>()
                               : note_on_flags("The earlier report", earlier.flags, flag_values(arguments));
}

}  // namespace conform
