#include "cli/options/arguments.h"

#include <CLI/CLI.hpp>

#include <algorithm>

#include "cli/options/config.h"
#include "cli/options/installation.h"
#include "cli/options/values.h"
#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/patterns.h"

namespace conform {
namespace {

using Reader = std::function<void(const std::string&)>;

/// Adds flags to one subcommand, under one heading of its help.
class Flags {
 public:
  Flags(CLI::App& subcommand, std::string heading) : subcommand_(subcommand), heading_(std::move(heading)) {}

  /// A flag with one value. `read` gets each in the order given, so a scalar ends with the last.
  CLI::Option* value(const std::string& flag, const std::string& type, const std::string& help,
                     const Reader& read) {
    const auto read_all = [flag, read](const CLI::results_t& values) {
      for (const std::string& text : values) {
        try {
          if (text.empty()) {
            throw InputError("the value is empty");
          }
          read(text);
        } catch (const InputError& error) {
          throw InputError(flag + ": " + error.what());
        }
      }
      return true;
    };
    return subcommand_.add_option(flag, read_all, help)
        ->type_name(type)
        ->expected(1)
        ->take_all()
        ->group(heading_);
  }

  CLI::Option* text(const std::string& flag, const std::string& type, const std::string& help,
                    std::string& target) {
    return value(flag, type, help, [&target](const std::string& text) { target = text; });
  }

  CLI::Option* list(const std::string& flag, const std::string& type, const std::string& help,
                    std::vector<std::string>& target) {
    return value(flag, type, help + "; repeatable",
                 [&target](const std::string& text) { target.push_back(text); });
  }

  CLI::Option* toggle(const std::string& flag, const std::string& help, bool& target) {
    return subcommand_.add_flag(flag, target, help)->group(heading_);
  }

 private:
  CLI::App& subcommand_;
  std::string heading_;
};

template <typename Enum>
Enum parse_enum(const std::string& text) {
  return static_cast<Enum>(parse_choice(text, names<Enum>()));
}

void add_backend_flags(CLI::App& subcommand, Arguments& arguments) {
  Flags flags(subcommand, "Backend");
  flags.list("--backend", "B", "A .so file, a Python module, auto or reference", arguments.backends);
  flags.value("--device-type", "TYPE",
              "cuda or cpu: check one of PyTorch's own devices, in place of --backend",
              [&](const std::string& text) {
                arguments.device_type = built_in_devices().at(parse_choice(text, built_in_devices()));
              });
  flags.value("--name", "NAME", "The device name for a library that sets none (privateuseone)",
              [&](const std::string& text) { arguments.name = parse_device_name(text); });
  flags.value("--compiler", "NAME", "Also run the compile cases with this torch.compile backend",
              [&](const std::string& text) { arguments.compiler = parse_compiler(text); });
  flags.value("--devices", "I,J", "The device indices that the run may use",
              [&](const std::string& text) { arguments.devices = parse_devices(text); });
}

void add_host_flags(CLI::App& subcommand, Arguments& arguments) {
  Flags flags(subcommand, "Workers");
  CLI::Option* python = flags.text("--python", "EXE", "The interpreter that has PyTorch", arguments.python);
  flags.toggle("--no-python", "Use libtorch alone, and skip the Python cases", arguments.no_python)
      ->excludes(python);
}

void add_env_flag(Flags& flags, const std::string& help, Arguments& arguments) {
  flags.value("--env", "KEY=VALUE", help, [&](const std::string& text) {
    const auto [key, value] = parse_assignment(text);
    arguments.environment[key] = value;
  });
}

bool takes_command(const std::string& subcommand) { return subcommand == "record" || subcommand == "shadow"; }

void add_worker_flags(CLI::App& subcommand, Arguments& arguments) {
  Flags flags(subcommand, "Workers");
  flags.value("--timeout", "SECONDS", "The deadline of each case (300)",
              [&](const std::string& text) { arguments.timeout = parse_seconds(text); });
  add_env_flag(flags, "Set a variable for the workers; repeatable", arguments);
  flags.toggle("--no-fork", "Start each worker as a new program", arguments.no_fork);
  flags.value("--launcher", "CMD", "Start each worker under a command, such as valgrind",
              [&](const std::string& text) { arguments.launcher = split_command(text); });
  add_host_flags(subcommand, arguments);
}

void add_config_flag(CLI::App& subcommand, Arguments& arguments) {
  Flags(subcommand, "Config")
      .text("--config", "FILE", "Settings, which flags override", arguments.config_path);
}

void add_cases_flag(CLI::App& subcommand, Arguments& arguments) {
  add_config_flag(subcommand, arguments);
  Flags(subcommand, "Cases").list("--cases", "DIR", "A folder of your own cases", arguments.case_folders);
}

void add_selection_flags(CLI::App& subcommand, Arguments& arguments) {
  Selection& selection = arguments.selection;
  Flags flags(subcommand, "Cases");
  flags.value("--depth", "DEPTH", "quick, standard (the default) or deep",
              [&](const std::string& text) { selection.depth = parse_enum<Depth>(text); });
  flags.value("--only", "GLOB", "Only these ids or areas, and what they need; repeatable",
              [&](const std::string& text) { selection.only.push_back(normal_pattern(text)); });
  flags.value("--skip", "GLOB", "Leave these out; repeatable",
              [&](const std::string& text) { selection.skip.push_back(normal_pattern(text)); });
  flags.value("--shard", "K/N", "Only the K-th of N parts; merge joins them",
              [&](const std::string& text) { selection.shard = parse_shard(text); });
  flags.value("--with", "KIND,...", "Also run large, oom or multiprocess cases",
              [&](const std::string& text) { selection.with.merge(parse_opt_ins(text)); });
  add_cases_flag(subcommand, arguments);
}

void add_require_flags(Flags& flags, Arguments& arguments) {
  flags.value("--require", "PROFILE", "Fail unless core, inference, training or full is met",
              [&](const std::string& text) { arguments.policy.require = parse_enum<Profile>(text); });
  flags.list("--require-workload", "GLOB", "Fail unless these workloads run, and are right",
             arguments.policy.workloads);
}

void add_run_flags(CLI::App& subcommand, Arguments& arguments) {
  add_backend_flags(subcommand, arguments);
  add_selection_flags(subcommand, arguments);
  Flags(subcommand, "Cases").value("--seed", "N", "Varies the inputs (0)", [&](const std::string& text) {
    arguments.seed = parse_seed(text);
  });
  Flags(subcommand, "Cases")
      .value("--budget", "SECONDS", "Run the most telling cases first, and start none after that time",
             [&](const std::string& text) { arguments.selection.budget = parse_seconds(text); });
  Flags flags(subcommand, "Verdict");
  flags.text("--out", "DIR", "The folder for the reports (conformance-report)", arguments.out);
  flags.text("--baseline", "FILE", "Fail only on what departs from this file", arguments.baseline);
  flags.text("--label", "TEXT", "Names this build in the reports", arguments.label);
  add_require_flags(flags, arguments);
  flags.toggle("--strict", "A failed 'should' fails the gate too", arguments.policy.strict);
  flags.toggle("--no-fallback", "An operator that falls back to the CPU fails", arguments.no_fallback);
  flags.toggle("--no-new-fallback", "Fail when one falls back that did not in the baseline",
               arguments.policy.no_new_fallback);
  flags.toggle("--fail-fast", "Stop at the first case that fails the gate", arguments.fail_fast);
  flags.text("--events", "FILE", "Write each case's status there as it comes", arguments.events);
  Flags again(subcommand, "After an earlier run in the same folder");
  CLI::Option* resume = again.toggle("--resume", "Go on from the journal in --out", arguments.resume);
  again.toggle("--rerun-failed", "Run only what failed or did not run", arguments.rerun_failed)
      ->excludes(resume);
  Flags(subcommand, "Workers")
      .value("--jobs", "N", "Run this many cases at once, spread over --devices (1)",
             [&](const std::string& text) { arguments.jobs = parse_jobs(text); });
  add_worker_flags(subcommand, arguments);
}

void add_report_subcommands(CLI::App& app, Arguments& arguments) {
  const std::string run_help = "An output folder or its report.json";
  CLI::App& report = *app.add_subcommand("report", "Render the reports of a finished run again");
  report.add_option("RUN", arguments.subjects, run_help)->required()->expected(1);
  Flags(report, "Output").text("--out", "DIR", "The folder for the reports (that of RUN)", arguments.out);

  CLI::App& next = *app.add_subcommand("next", "List what to fix or write, in order");
  next.add_option("RUN", arguments.subjects, run_help)->required()->expected(1);
  Flags(next, "Goal")
      .text("--goal", "NAME", "A profile or a workload (the first profile that is not met)", arguments.goal);

  CLI::App& baseline = *app.add_subcommand("baseline", "Write or update a baseline, keeping its reasons");
  baseline.add_option("RUN", arguments.subjects, run_help)->required()->expected(1);
  Flags(baseline, "Output").text("--out", "FILE", "The baseline", arguments.out)->required();

  CLI::App& merge = *app.add_subcommand("merge", "Join the shards of a run, and judge it");
  merge.add_option("RUN", arguments.subjects, "Each shard's output folder or report.json")->required();
  Flags merged(merge, "Verdict");
  merged.text("--out", "DIR", "The folder for the reports", arguments.out)->required();
  add_require_flags(merged, arguments);

  CLI::App& compare = *app.add_subcommand("compare", "Show what changed between two runs");
  compare.add_option("RUN", arguments.subjects, "The older run, then the newer")->required()->expected(2);
  Flags(compare, "Output").text("--out", "DIR", "A folder for the comparison's files", arguments.out);
}

void add_shadow_flags(CLI::App& subcommand, Arguments& arguments) {
  add_backend_flags(subcommand, arguments);
  add_cases_flag(subcommand, arguments);
  Flags calls(subcommand, "Calls");
  calls.value("--steps", "I,J-K", "Check only the calls of these steps",
              [&](const std::string& text) { arguments.choice.steps = parse_steps(text); });
  calls.list("--modules", "GLOB", "Only those in modules of this path or class", arguments.choice.modules);
  calls.list("--operators", "GLOB", "Only those of these operators", arguments.choice.operators);
  calls.value("--runs-on", "SIDE", "cpu or device: where the program's calls are (auto)",
              [&](const std::string& text) { arguments.runs_on = parse_enum<RunsOn>(text); });
  calls.toggle("--no-drift", "Carry no CPU copy of the device's tensors", arguments.no_drift);
  Flags verdict(subcommand, "Verdict");
  verdict.text("--out", "DIR", "The folder for the reports (conformance-report)", arguments.out);
  verdict.text("--baseline", "FILE", "Fail only on what departs from this file", arguments.baseline);
  verdict.text("--label", "TEXT", "Names this build in the reports", arguments.label);
  Flags program(subcommand, "Program");
  program.value("--timeout", "SECONDS", "The deadline of each call (300)",
                [&](const std::string& text) { arguments.timeout = parse_seconds(text); });
  add_env_flag(program, "Set a variable for it; repeatable", arguments);
  // openreg_conform.shadow gives this one.
  Flags(subcommand, "").value("--block", "FD", "", [&](const std::string& text) {
    arguments.block = static_cast<int>(parse_seed(text));
  });
}

void add_subcommands(CLI::App& app, Arguments& arguments) {
  add_run_flags(*app.add_subcommand("run", "Check a backend and write the reports (the default)"), arguments);

  CLI::App& list = *app.add_subcommand("list", "Print the cases that a run would cover");
  add_run_flags(list, arguments);
  Flags(list, "Cases")
      .toggle("--record", "First record the operator samples that the cache lacks", arguments.record);

  CLI::App& explain = *app.add_subcommand("explain", "Print a requirement in full, or how to write a kernel");
  explain.add_option("ID", arguments.subjects, "A requirement, case, capability, operator or symbol")
      ->required()
      ->expected(1);
  add_cases_flag(explain, arguments);
  add_host_flags(explain, arguments);

  CLI::App& doctor = *app.add_subcommand("doctor", "Show what loaded, what it can do and what is wrong");
  add_backend_flags(doctor, arguments);
  add_config_flag(doctor, arguments);
  add_worker_flags(doctor, arguments);
  Flags(doctor, "Config")
      .text("--write-config", "FILE", "Draft a config from what was found", arguments.write_config);

  add_report_subcommands(app, arguments);

  CLI::App& skeleton = *app.add_subcommand("new", "Write a small backend that meets the core profile");
  skeleton.add_option("NAME", arguments.subjects, "The device's name")->required()->expected(1);
  Flags(skeleton, "Output").text("--out", "DIR", "A new or empty folder (NAME)", arguments.out);

  app.add_subcommand("schema", "Print the JSON schema of a kind of file")
      ->add_option("KIND", arguments.subjects, "config, baseline, cases or report")
      ->required()
      ->expected(1);

  add_shadow_flags(
      *app.add_subcommand("shadow", "Run the Python program after --, and check each of its calls"),
      arguments);

  CLI::App& record = *app.add_subcommand(
      "record", "Run the Python program after -- on the CPU, and write its operator calls as cases");
  Flags flags(record, "Recording");
  flags.text("--out", "DIR", "The folder to give to --cases", arguments.out)->required();
  flags.text("--name", "NAME", "The workload's name in ids (the script's)", arguments.workload);
  flags.toggle("--keep-values", "Keep the weights and data too", arguments.keep_values);
}

/// The words with their subcommand first, or just a flag of the program's own.
std::vector<std::string> with_subcommand(std::vector<std::string> words) {
  if (words.empty()) {
    throw InputError("no backend was named\nTry: openreg-conform --backend path/to/backend.so, or --help.");
  }
  const std::string first = words.front();
  const std::vector<std::string>& known = names<Subcommand>();
  if (first == "-h" || first == "--help" || first == "--version") {
    return {first};
  }
  if (first.starts_with('-')) {
    words.insert(words.begin(), "run");
  } else if (std::ranges::find(known, first) == known.end()) {
    throw InputError("unknown command '" + first + "'" + suggestion(first, known) + "\nThe commands are " +
                     join(known, ", ") + ". A backend is named with --backend.");
  }
  return words;
}

[[noreturn]] void refuse_extra(const CLI::App& subcommand, const std::string& word) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : subcommand.get_options()) {
    flags.push_back(option->get_name());
  }
  const std::string flag = word.substr(0, word.find('='));
  if (takes_command(subcommand.get_name()) && !word.starts_with('-')) {
    throw InputError(subcommand.get_name() + " did not expect '" + word + "'; put -- before the command");
  }
  const std::string cause = word.starts_with('-') ? "has no flag '" + flag + "'" + suggestion(flag, flags)
                                                  : "did not expect '" + word +
                                                        "'; a flag takes one value, and a glob needs quotes";
  throw InputError(subcommand.get_name() + " " + cause + "\nSee openreg-conform " + subcommand.get_name() +
                   " --help.");
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  arguments.program = count > 0 ? words[0] : "";
  arguments.words.assign(words + std::min(count, 1), words + count);

  CLI::App app("Checks a PyTorch PrivateUse1 backend against what PyTorch expects of it.", "openreg-conform");
  app.allow_extras();
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", "openreg-conform " + tool_version());
  add_subcommands(app, arguments);

  std::vector<std::string> line = with_subcommand(arguments.words);
  if (const auto dashes = std::ranges::find(line, "--");
      takes_command(line.front()) && dashes != line.end()) {
    arguments.subjects.assign(dashes + 1, line.end());
    line.erase(dashes, line.end());
  }
  try {
    app.parse(std::vector<std::string>(line.rbegin(), line.rend()));
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    if (app.get_subcommands().empty()) {
      print("\n" + app.get_subcommand("run")->help("openreg-conform"));
    }
    return std::nullopt;
  } catch (const CLI::CallForVersion& version) {
    print(std::string(version.what()) + "\n");
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "\nSee openreg-conform " + line.front() + " --help.");
  }
  if (const std::vector<std::string> extra = app.remaining(/*recurse=*/true); !extra.empty()) {
    refuse_extra(*app.get_subcommand(line.front()), extra.front());
  }
  arguments.subcommand = parse_enum<Subcommand>(line.front());
  for (const CLI::Option* option : app.get_subcommand(line.front())->get_options()) {
    if (option->count() > 0) {
      arguments.given.insert(option->get_name());
    }
  }
  if (!arguments.config_path.empty()) {
    read_config(arguments);
  }
  if ((arguments.subcommand == Subcommand::run || arguments.subcommand == Subcommand::doctor ||
       arguments.subcommand == Subcommand::shadow) &&
      arguments.backends.empty() && arguments.device_type.empty()) {
    throw InputError(
        "no backend was named\nAdd --backend with a .so file, a Python module, auto or reference.");
  }
  if (!arguments.device_type.empty() && (!arguments.backends.empty() || !arguments.name.empty())) {
    throw InputError(
        "--device-type names a device that is built into PyTorch, so it excludes --backend and --name");
  }
  return arguments;
}

}  // namespace conform
