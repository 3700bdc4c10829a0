// The subcommands that work on finished runs.

#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/commands/output_folder.h"
#include "cli/options/installation.h"
#include "cli/options/run_options.h"
#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/gate/baseline_update.h"
#include "harness/gate/verdict.h"
#include "harness/results/merge.h"
#include "harness/results/repro_names.h"
#include "harness/results/workloads.h"
#include "reports/comparison.h"
#include "reports/reports.h"
#include "reports/text/terminal.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

void print_outcome(const Run& run) {
  const TerminalText text{.colour = use_colour()};
  print(run.load_failure ? text.load_failure(*run.load_failure) : text.summary(run));
}

void print_location(const fs::path& folder) {
  print("Reports: " + printable((folder / "report.html").string()) +
        ", with report.json, junit.xml, summary.md and support.md\n");
}

fs::path folder_of(const std::string& run) {
  std::error_code ignored;
  return fs::is_directory(run, ignored) ? fs::path(run) : absolute_path(run).parent_path();
}

void copy_script_data(const Run& run, const fs::path& from, const fs::path& to) {
  for (const Result& result : run.results) {
    for (const CaseFinding& finding : result.findings) {
      const fs::path file = fs::path(finding.repro).replace_extension(kScriptData);
      if (run.shadow && !finding.repro.empty() && fs::exists(from / file) && !fs::equivalent(from, to)) {
        fs::copy_file(from / file, to / file, fs::copy_options::overwrite_existing);
      }
    }
  }
}

std::string describe_update(const Baseline& old, const Baseline& updated) {
  const auto count_new = [](const Baseline& from, const Baseline& to) {
    std::set<std::string_view> patterns;
    for (const BaselineEntry& entry : from.entries) {
      patterns.insert(entry.pattern);
    }
    return std::to_string(std::ranges::count_if(
        to.entries, [&](const BaselineEntry& entry) { return !patterns.contains(entry.pattern); }));
  };
  const auto working =
      std::ranges::count_if(updated.shown, [](const auto& entry) { return entry.second.worked; });
  const auto dropped = std::ranges::count_if(old.shown, [&](const auto& entry) {
    const auto now = updated.shown.find(entry.first);
    return entry.second.worked && (now == updated.shown.end() || !now->second.worked);
  });
  const auto unexplained =
      std::ranges::count_if(updated.entries, [](const BaselineEntry& entry) { return entry.note == Note(); });
  return counted(updated.entries.size(), "pattern") + " (" + count_new(old, updated) + " added, " +
         count_new(updated, old) + " removed, " + std::to_string(unexplained) + " with no reason) and " +
         counted(working, "case") + " that must keep working" +
         (dropped == 0 ? "" : "; " + counted(dropped, "case") + " that worked no longer must");
}

}  // namespace

int publish(const Run& run, const fs::path& folder) {
  // Files before the terminal, whose reader may be slow or gone.
  try {
    write_reports(run, folder);
  } catch (const HarnessError& error) {
    print_outcome(run);
    print_error(error.what());
    if (exit_code(run) != kExitPassed) {
      return exit_code(run);
    }
    // Those that were written say that the gate passed, and the exit code does not.
    remove_reports(folder);
    return kExitIncomplete;
  }
  print_outcome(run);
  print_location(folder);
  return exit_code(run);
}

int report_command(const Arguments& arguments) {
  Run run = read_run(arguments.subjects.front());
  // The file may come from anywhere, so it does not choose where scripts are written.
  ReproNames::assign_all(run.results);
  OutputFolder folder(arguments.out.empty() ? folder_of(arguments.subjects.front())
                                            : fs::path(arguments.out));
  folder.create();
  write_reports(run, folder.path());
  copy_script_data(run, folder_of(arguments.subjects.front()), folder.path());
  print_outcome(run);
  print_location(folder.path());
  return kExitPassed;
}

int baseline_command(const Arguments& arguments) {
  const Run run = read_run(arguments.subjects.front());
  if (run.ending != Ending::finished) {
    throw InputError("that run did not finish, so it makes no baseline: " + join(run.verdict.reasons, " "));
  }
  std::error_code ignored;
  const bool is_new = !fs::exists(arguments.out, ignored) || fs::file_size(arguments.out, ignored) == 0;
  const std::optional<BaselineFile> file =
      is_new ? std::nullopt : std::optional(BaselineFile(JsonFile(arguments.out)));
  const Baseline old = file ? file->baseline : Baseline{.depth = call_settings(run).depth};
  const Baseline updated = update_baseline(old, run);
  if (file && serialize_baseline(updated) == serialize_baseline(old)) {
    print(printable(arguments.out) + " is up to date\n");
    return kExitPassed;
  }
  if (file && file->source.has_comments()) {
    replace_file(arguments.out + ".orig", read_input(arguments.out));
    print("note: comments are not kept, so the old file is in " + printable(arguments.out) +
          ".orig; a \"reason\" is kept\n");
  }
  replace_file(arguments.out, serialize_baseline(updated));
  print("Wrote " + printable(arguments.out) + ": " + describe_update(old, updated) + "\n");
  return kExitPassed;
}

int merge_command(const Arguments& arguments) {
  for (const std::string& shard : arguments.subjects) {
    if (std::error_code ignored; fs::equivalent(folder_of(shard), arguments.out, ignored)) {
      throw InputError("--out " + arguments.out +
                       " holds a shard, which would be lost\nChoose another folder.");
    }
  }
  OutputFolder folder(arguments.out);
  folder.clear();
  Run run = merge_shards(arguments.subjects, read_run);
  if (arguments.policy.require) {
    run.policy.require = arguments.policy.require;
  }
  if (!arguments.policy.workloads.empty()) {
    run.policy.workloads = arguments.policy.workloads;
    check_required_workloads(run);
  }
  run.command = command_line(arguments);
  run.verdict = judge(run);
  folder.create();
  write_journal(folder.journal(), run);
  return publish(run, folder.path());
}

int compare_command(const Arguments& arguments) {
  const Run before = read_run(arguments.subjects.front());
  const Run after = read_run(arguments.subjects.back());
  const RunDiff comparison(before, after);
  if (!arguments.out.empty()) {
    OutputFolder folder(arguments.out);
    folder.create();
    write_comparison(comparison, folder.path());
  }
  print(TerminalText{.colour = use_colour()}.comparison(comparison));
  return comparison.exit_code();
}

}  // namespace conform
