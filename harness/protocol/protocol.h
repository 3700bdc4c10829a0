#pragma once

#include <csignal>
#include <cstdint>

/// What the supervisor and its workers agree on.
///
/// A host program is started as `HOST MODE FOLDER SUPERVISOR_PID`. HOST is the native host, or the
/// interpreter and `openreg_conform/host.py`. FOLDER is private to the process, and holds the files
/// below, made by the supervisor. They have names, not descriptors, so that launchers need pass nothing on.
/// OPENREG_CONFORM_IMPORT_FIRST lists, between commas, the modules that the Python host imports before torch,
/// and OPENREG_CONFORM_PRELOAD those that it imports after it, before any fork.
///
/// MODE `parent` never loads the backend, and forks workers until its requests end. MODE `worker` loads it
/// and runs cases. MODE `recorder`, of the Python host alone, records PyTorch's operator samples. messages.h
/// has what each of them says.
namespace conform::protocol {

inline constexpr const char* kRequests = "requests";  ///< FIFO, to the host.
inline constexpr const char* kAnswers = "answers";    ///< FIFO, from the host.
inline constexpr const char* kOutput = "output";      ///< FIFO: a worker's stdout and stderr.
/// FIFO that the supervisor holds open and never writes. When it closes, the kernel kills the host's group.
inline constexpr const char* kLifeline = "lifeline";
inline constexpr const char* kStep = "step";    ///< File of sizeof(StepPage) zeros, mapped by the worker.
inline constexpr const char* kStack = "stack";  ///< File that a dying worker appends its stacks to.
/// File with the latest operator program, after its length as a uint64. It outlives a crash too.
inline constexpr const char* kProgram = "program";
inline constexpr const char* kScratch = "scratch";  ///< Folder for the probes' files.

/// A native frame in the stack file is a line of this word, the file, the hexadecimal address in that file
/// and the exported symbol, between tabs. Python's frames are as its faulthandler writes them.
inline constexpr const char* kNativeFrame = "frame";
/// A line before the frames.
inline constexpr const char* kDeepStack = "The stack is over 1,000 frames deep, and these repeat:";

/// Asks a worker that has overrun its deadline to write its stacks. It goes on running.
inline int stack_signal() { return SIGRTMIN + 7; }

/// Where an operator case is running a program. A worker that is lost on the CPU is PyTorch's fault if the
/// same happens with no backend.
enum class Side : int64_t { none, cpu, device };

/// The current step. Shared memory costs no system call for each step, and outlives a crash.
struct StepPage {
  Side side;
  int64_t program;   ///< Its number in the case, unless `side` is none.
  char label[4072];  ///< Ends at the first zero byte.
  int64_t began;     ///< When the step did, in ticks of the steady clock.
};

}  // namespace conform::protocol
