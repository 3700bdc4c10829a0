#pragma once

#include <string>
#include <string_view>

namespace conform {

/// Makes sure that a closed or missing standard stream cannot end the program or corrupt a file.
void guard_standard_streams();

/// Writes to a stream that someone follows. The reports still have to be written, so a failure only counts at
/// the end, and a reader that has gone is none.
void write_to_stream(int descriptor, std::string_view text, const std::string& name);
/// The first failure, or nothing.
const std::string& stream_failure();

/// Writes to stdout at once.
void print(std::string_view text);
/// Writes the program's name and `message`, made printable, to stderr.
void print_error(std::string_view message);

/// While it exists, `print` writes to stderr.
struct StdoutToStderr {
  StdoutToStderr();
  StdoutToStderr(const StdoutToStderr&) = delete;
  StdoutToStderr& operator=(const StdoutToStderr&) = delete;
  ~StdoutToStderr();
};

/// Whether `print` writes to a terminal that can redraw a line.
bool interactive();
bool use_colour();
size_t terminal_width();

}  // namespace conform
