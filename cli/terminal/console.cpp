#include "cli/terminal/console.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <string>

#include "cli/options/installation.h"
#include "harness/base/posix.h"
#include "harness/base/text.h"

namespace conform {
namespace {

int printed_to = STDOUT_FILENO;
std::string first_failure;

}  // namespace

void guard_standard_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) {
      // Takes the lowest free number, which the journal or a pipe would otherwise get.
      open("/dev/null", O_RDWR);
    }
  }
}

void write_to_stream(int descriptor, std::string_view text, const std::string& name) {
  // A terminal that has gone gives EIO.
  if (!write_all(descriptor, text) && errno != EPIPE && errno != EIO && first_failure.empty()) {
    const std::string reason = std::strerror(errno);
    first_failure = "cannot write " + name + ": " + reason;
  }
}

const std::string& stream_failure() { return first_failure; }

void print(std::string_view text) { write_to_stream(printed_to, text, "the standard output"); }

StdoutToStderr::StdoutToStderr() { printed_to = STDERR_FILENO; }
StdoutToStderr::~StdoutToStderr() { printed_to = STDOUT_FILENO; }

void print_error(std::string_view message) {
  std::string text = "openreg-conform: " + printable(message);
  if (!text.ends_with('\n')) {
    text += '\n';
  }
  write_all(STDERR_FILENO, text);
}

bool interactive() { return isatty(printed_to) != 0 && environment_variable("TERM") != "dumb"; }

bool use_colour() { return interactive() && environment_variable("NO_COLOR").empty(); }

size_t terminal_width() {
  winsize size{};
  return ioctl(printed_to, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace conform
