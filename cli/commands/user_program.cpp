#include "cli/commands/user_program.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "cli/options/installation.h"
#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/base/posix.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/workload_file.h"
#include "harness/gate/verdict.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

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

}  // namespace

fs::path user_program(const Arguments& arguments, const std::string& example) {
  const std::string& subcommand = name_of(arguments.subcommand);
  if (arguments.subjects.empty()) {
    throw InputError(subcommand + " needs a command\nTry: openreg-conform " + subcommand + " " + example);
  }
  if (!built_with_python()) {
    throw InputError(subcommand + " needs Python, and this build of openreg-conform has none");
  }
  fs::path program = find_program(arguments.subjects.front());
  if (program.empty()) {
    throw InputError("there is no program " + in_quotes(arguments.subjects.front()));
  }
  return program;
}

std::string program_name(const Words& command) {
  for (auto word = command.begin(); word != command.end(); ++word) {
    if (word->ends_with(".py") || (word != command.begin() && word[-1] == "-m")) {
      std::string name = word->ends_with(".py") ? fs::path(*word).stem().string() : *word;
      std::ranges::replace_if(name, [](char letter) { return !is_workload_name({'a', letter}); }, '_');
      return is_workload_name(name) ? name : "program";
    }
  }
  return "program";
}

void add_program_hook() {
  const std::string others = environment_variable("PYTHONPATH");
  const std::string hook = python_folder() / "openreg_conform" / "program_hook";
  setenv("PYTHONPATH", (others.empty() ? hook : hook + ":" + others).c_str(), 1);
}

ProgramExit run_program(const fs::path& program, const Words& command,
                        const std::function<void(pid_t)>& heartbeat) {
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
  ProgramExit exit;
  const auto await_signal = [&](timespec patience) {
    siginfo_t info{};
    const bool is_request = sigtimedwait(&watched, &info, &patience) > 0 && info.si_signo != SIGCHLD;
    exit.interrupted_by = is_request ? info.si_signo : exit.interrupted_by;
    // What the terminal sends, it sends to the program too.
    return is_request && info.si_code != SI_KERNEL;
  };
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    if (await_signal({.tv_nsec = 200'000'000})) {
      kill(child, exit.interrupted_by);
    }
    heartbeat(child);
  }
  await_signal({});
  exit.status =
      WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)} : ExitStatus{.code = WEXITSTATUS(status)};
  return exit;
}

}  // namespace conform
