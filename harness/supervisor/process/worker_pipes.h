#pragma once

#include <poll.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "harness/base/line_channel.h"
#include "harness/protocol/protocol.h"

namespace conform {

/// The program of an operator case that a worker was running.
struct ProgramInProgress {
  protocol::Side side = protocol::Side::none;
  int64_t number = 0;
  std::string program;  ///< Encoded. The supervisor only holds it.
};

/// The supervisor's end of the files in one host's folder (see protocol.h). Nothing here blocks, and memory
/// stays bounded whatever the host writes. The pipes are held open both ways, so they never report an end.
class WorkerPipes {
 public:
  WorkerPipes();

  const std::filesystem::path& folder() const { return folder_.path(); }
  /// A blocking descriptor for the host's stdout and stderr.
  Descriptor open_output() const;

  /// What to wait for before the next `transfer`.
  std::array<pollfd, 3> interests() const;
  /// Moves the bytes that can move now.
  void transfer();

  LineChannel& messages() { return messages_; }

  /// Forgets the step, stack and output so far, so that they are not laid to what comes next.
  void forget_traces();
  std::string step() const;
  protocol::StepPage step_page() const;
  ProgramInProgress program_in_progress() const;
  void give_program(std::string_view program) const;
  std::string stack() const;
  /// The end of what the host printed.
  std::string output() const;

  /// Has the kernel kill the host, wherever a launcher put it.
  void cut_lifeline() { lifeline_ = Descriptor(); }

 private:
  void read_output();

  PrivateFolder folder_;
  LineChannel messages_;
  Descriptor output_;
  Descriptor lifeline_;
  Descriptor step_;
  Descriptor program_;
  Descriptor stack_;

  std::string output_tail_;
  off_t stack_start_ = 0;
};

}  // namespace conform
