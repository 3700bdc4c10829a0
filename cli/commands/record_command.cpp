#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "cli/commands/commands.h"
#include "cli/options/installation.h"
#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/workload_file.h"
#include "harness/gate/verdict.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr int kSignalBase = 128;

/// That of the script, or of the module after -m.
std::string name_from(const Words& command) {
  for (auto word = command.begin(); word != command.end(); ++word) {
    if (word->ends_with(".py") || (word != command.begin() && word[-1] == "-m")) {
      std::string name = word->ends_with(".py") ? fs::path(*word).stem().string() : *word;
      std::ranges::replace_if(name, [](char letter) { return !is_workload_name({'a', letter}); }, '_');
      return is_workload_name(name) ? name : "program";
    }
  }
  return "program";
}

[[noreturn]] void become_program(const fs::path& program, Words command, const sigset_t& mask) {
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  std::vector<char*> words(command.size() + 1, nullptr);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  execvp(program.c_str(), words.data());
  print_error("cannot start " + program.string());
  _exit(kExitBadInput);
}

/// The program shares our terminal and streams. We outlive it, to save what it recorded.
int run_program(const fs::path& program, const Words& command) {
  sigset_t watched;
  sigset_t before;
  sigemptyset(&watched);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    sigaddset(&watched, signal);
  }
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &watched, &before);
  const pid_t child = fork();
  if (child < 0) {
    throw_system_error("cannot start " + program.string());
  }
  if (child == 0) {
    become_program(program, command, before);
  }
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    // What the terminal sends, it sends to the program too.
    if (siginfo_t info{};
        sigwaitinfo(&watched, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL) {
      kill(child, info.si_signo);
    }
  }
  return WIFSIGNALED(status) ? kSignalBase + WTERMSIG(status) : WEXITSTATUS(status);
}

void ask_python_to_record(const fs::path& folder, bool keep_values) {
  const std::string others = environment_variable("PYTHONPATH");
  const std::string hook = python_folder() / "openreg_conform" / "record_hook";
  setenv("PYTHONPATH", (others.empty() ? hook : hook + ":" + others).c_str(), 1);
  setenv("OPENREG_CONFORM_RECORD", folder.c_str(), 1);
  keep_values ? setenv("OPENREG_CONFORM_KEEP_VALUES", "1", 1) : unsetenv("OPENREG_CONFORM_KEEP_VALUES");
}

}  // namespace

int record_command(const Arguments& arguments) {
  const Words& command = arguments.subjects;
  if (command.empty()) {
    throw InputError("record needs a command\nTry: openreg-conform record --out DIR -- python train.py");
  }
  if (!built_with_python()) {
    throw InputError("record needs Python, and this build of openreg-conform has none");
  }
  const fs::path program = find_program(command.front());
  if (program.empty()) {
    throw InputError("there is no program " + in_quotes(command.front()));
  }
  const std::string name = arguments.workload.empty() ? name_from(command) : arguments.workload;
  if (!is_workload_name(name)) {
    throw InputError("--name: " + in_quotes(name) + " cannot name a workload; use letters, digits, _ and -");
  }
  // Before the program runs, which may take hours.
  if (std::error_code error;
      (!fs::create_directories(arguments.out, error) && error) || access(arguments.out.c_str(), W_OK) != 0) {
    throw InputError("cannot write to the folder " + arguments.out + "\nChoose another with --out.");
  }

  const PrivateFolder folder;
  ask_python_to_record(folder.path(), arguments.keep_values);
  const int code = run_program(program, command);
  const Recording recording = finish_recording(folder.path(), arguments.out, name);
  if (recording.operators.empty()) {
    print_error(
        fs::exists(folder.path() / "claimed")
            ? "nothing was recorded: the program made no operator call"
            : "nothing was recorded: the command started no Python that imported torch and read PYTHONPATH");
    return code == kExitPassed ? kExitBadInput : code;
  }
  print_error("recorded " + counted(recording.uses(), "call") + " of " +
              counted(recording.operators.size(), "overload") +
              (code == kExitPassed ? "" : " before the program failed") + " in " + recording.file.string() +
              "\nReplay them: openreg-conform --backend B " +
              shell_command({"--cases", arguments.out, "--only", "workload." + name + ".*"}));
  return code;
}

}  // namespace conform
