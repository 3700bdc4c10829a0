#pragma once

#include <csignal>

/// What the supervisor and its workers agree on.
///
/// A host program is started as `HOST MODE FOLDER SUPERVISOR_PID`. HOST is the native host, or the
/// interpreter and `openreg_conform/host.py`. FOLDER is private to the process, and holds the files
/// below, made by the supervisor. They have names, not descriptors, so that launchers need pass nothing on.
/// OPENREG_CONFORM_IMPORT_FIRST lists, between commas, the modules that the Python host imports before torch.
/// Messages are JSON objects with a "type", one on each line.
///
/// Every host first answers
///   {"type":"hello", "pid":N, "host":RuntimeInfo}   or   {"type":"failed", "cause":…, "next_step":…} and
///   exits.
///
/// MODE `parent` never loads the backend, exits when its requests end, and serves
///   {"type":"fork", "folder":FOLDER}  ->  {"type":"forked", "pid":N}
/// The new worker is forked twice, so it is the child of the supervisor, which must be a subreaper; it
/// leads its own process group, and has both before `forked` is sent. It goes on as MODE `worker` in
/// that folder, with its stdout and stderr on the folder's output pipe.
///
/// MODE `recorder`, of the Python host alone, says no hello and never loads the backend. It serves one
///   {"type":"record", "folder":path, "sample sets":[name]}  ->  {"type":"recording", "entry":name,
///   "total":N} for each
///       step, then {"type":"recording", "finished":true} or "failed" as above. It writes the files of
///       sample_set_file.h.
///
/// MODE `worker` serves
///   {"type":"configure", "libraries":[path], "modules":[name], "entry_points":bool, "init":…, "name":…,
///    "compiler":…, "devices":[index], "seed":N}  ->  no answer; always first. All but "seed" may be empty.
///   {"type":"load", "initialize":bool, "files":bool}  ->  {"type":"loaded", "backend":BackendInfo,
///   "files":[path]}
///       or {"type":"failed", "cause":…, "next_step":…, "stack":…, "library":path, "bad_input":bool}
///       "files" asks for those that make up the backend.
///       "library" is there when the dynamic loader refused one; "cause" then holds the loader's words.
///   {"type":"run", "id":…, "probe":…, "python_file":…, "parameters":{}, "provides":bool,
///    "capabilities":{name:bool}}  ->  {"type":"result", "result":Result}
///       The worker fills in id, outcome, skip, checks, message and evidence.
///   {"type":"kernels"}  ->  {"type":"kernels", "operators":[name]}: the ATen overloads that need a backend
///   kernel.
///   {"type":"health"}  ->  {"type":"health", "ok":bool}
///   {"type":"quit", "orderly":bool}  ->  {"type":"bye"}, and the process exits.
///       An orderly exit is a program's normal one, destructors included, and is worth judging. The other
///       runs Python's exit handlers and leaves at once, as multiprocessing's children do.
namespace conform::protocol {

inline constexpr const char* kRequests = "requests";  ///< FIFO, to the host.
inline constexpr const char* kAnswers = "answers";    ///< FIFO, from the host.
inline constexpr const char* kOutput = "output";      ///< FIFO: a worker's stdout and stderr.
/// FIFO that the supervisor holds open and never writes. When it closes, the kernel kills the host's group.
inline constexpr const char* kLifeline = "lifeline";
inline constexpr const char* kStep = "step";        ///< File of sizeof(StepPage) zeros, mapped by the worker.
inline constexpr const char* kStack = "stack";      ///< File that a dying worker appends its stacks to.
inline constexpr const char* kScratch = "scratch";  ///< Folder for the probes' files.

/// Asks a worker that has overrun its deadline to write its stacks. It goes on running.
inline int stack_signal() { return SIGRTMIN + 7; }

/// The step of an operator case is one of these and then the call's number. A worker that is lost in the
/// first is the backend's fault, and one that is lost in the second is PyTorch's.
inline constexpr const char* kDeviceCallStep = "device call ";
inline constexpr const char* kHostCallStep = "host call ";

/// The current step. Shared memory costs no system call for each step, and outlives a crash.
struct StepPage {
  char label[4096];  ///< Ends at the first zero byte.
};

}  // namespace conform::protocol
