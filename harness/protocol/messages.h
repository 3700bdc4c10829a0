#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/catalog/arithmetic.h"
#include "harness/catalog/operators/vendor_tolerance.h"
#include "harness/protocol/backend_source.h"
#include "harness/results/backend_info.h"
#include "harness/results/overloads.h"
#include "harness/results/result.h"

/// What the supervisor and a host say to each other: JSON objects with a "type", one on each line.
namespace conform::protocol {

#define CONFORM_MESSAGE NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

/// The first answer of a parent or a worker.
struct Hello {
  static constexpr const char* kType = "hello";
  int64_t pid = 0;
  RuntimeInfo host;
};
CONFORM_MESSAGE(Hello, pid, host)

/// In place of Hello, Loaded or RecordProgress.
struct Failed {
  static constexpr const char* kType = "failed";
  std::string cause;
  std::string next_step;
  std::string stack;
  std::string library;  ///< The one that the dynamic loader refused. `cause` then holds the loader's words.
  bool bad_input = false;  ///< The command line is at fault, not the backend.
};
CONFORM_MESSAGE(Failed, cause, next_step, stack, library, bad_input)

/// To a parent. The new worker is forked twice, so it is the child of the supervisor, which must be a
/// subreaper. It leads its own process group before Forked is sent, and prints to the output pipe of its
/// folder.
struct Fork {
  static constexpr const char* kType = "fork";
  std::string folder;
};
CONFORM_MESSAGE(Fork, folder)

struct Forked {
  static constexpr const char* kType = "forked";
  int64_t pid = 0;
};
CONFORM_MESSAGE(Forked, pid)

/// The one request to a recorder, which writes the files of sample_file.h.
struct Record {
  static constexpr const char* kType = "record";
  std::string folder;
  std::vector<std::string> sample_sets;
};
CONFORM_MESSAGE(Record, folder, sample_sets)

/// One for each entry of the OpInfo database, and a last one.
struct RecordProgress {
  static constexpr const char* kType = "recording";
  std::string entry;
  size_t total = 0;
  bool finished = false;
};
CONFORM_MESSAGE(RecordProgress, entry, total, finished)

/// A worker's first request. It has no answer.
struct Configure {
  static constexpr const char* kType = "configure";
  BackendSource backend;
  uint64_t seed = 0;
  std::vector<VendorTolerance> tolerances;
  Arithmetic arithmetic;
  std::vector<std::string> refusals;  ///< Words of the backend's errors that mean "not supported".
};
CONFORM_MESSAGE(Configure, backend, seed, tolerances, arithmetic, refusals)

struct Load {
  static constexpr const char* kType = "load";
  bool initialize = false;
  bool files = false;  ///< Asks for those that make up the backend.
};
CONFORM_MESSAGE(Load, initialize, files)

struct Loaded {
  static constexpr const char* kType = "loaded";
  BackendInfo backend;
  std::vector<std::string> files;
};
CONFORM_MESSAGE(Loaded, backend, files)

/// How an operator case is to go.
struct OperatorSearch {
  bool shrink = true;
  /// Kinds of copy that are known to be wrong. A wrong call that made one is not shrunk.
  std::vector<std::string> wrong_copies;
  std::set<int64_t> avoid;  ///< The numbers of the programs to leave out.
  /// The folder's program file has one in which a worker was lost. The result is its description and script.
  bool has_program = false;
  /// The programs that cost an earlier worker, and so do not run again. Each has what its finding's key
  /// starts with, or nothing if it was right and only left the device unusable.
  std::map<int64_t, std::string> lost;
  int64_t last = -1;      ///< The case ends after the program of this number.
  bool cpu_only = false;  ///< No backend is loaded, and only the CPU's half of each call runs.
};
CONFORM_MESSAGE(OperatorSearch, shrink, wrong_copies, avoid, has_program, lost, last, cpu_only)

struct RunCase {
  static constexpr const char* kType = "run";
  std::string id;
  std::string probe;
  std::string python_file;
  nlohmann::json parameters = nlohmann::json::object();
  bool provides = false;
  std::map<std::string, bool> capabilities;
  OperatorSearch search;
  bool traces = false;  ///< Asks a contract case for a script of its operator calls.
};
CONFORM_MESSAGE(RunCase, id, probe, python_file, parameters, provides, capabilities, search, traces)

struct CaseResult {
  static constexpr const char* kType = "result";
  Result result;
};
CONFORM_MESSAGE(CaseResult, result)

/// Asked with none, and answered with all.
struct Kernels : KnownOverloads {
  static constexpr const char* kType = "kernels";
};
CONFORM_MESSAGE(Kernels, counted, further, composite, other_devices, vendor)

/// Asks a worker with no backend to run the Python in its program file, and is answered with the exit status.
struct Script {
  static constexpr const char* kType = "script";
  int status = 0;
};
CONFORM_MESSAGE(Script, status)

/// Asks, and answers, whether the device still carries data there and back.
struct Health {
  static constexpr const char* kType = "health";
  bool ok = false;
};
CONFORM_MESSAGE(Health, ok)

/// The worker sends it back and exits. An orderly exit is a program's normal one, destructors included, and
/// is worth judging. The other runs Python's exit handlers and leaves at once, as multiprocessing's children
/// do.
struct Quit {
  static constexpr const char* kType = "quit";
  bool orderly = false;
};
CONFORM_MESSAGE(Quit, orderly)

#undef CONFORM_MESSAGE

template <typename Message>
nlohmann::json encode(const Message& message) {
  nlohmann::json json = message;
  json["type"] = Message::kType;
  return json;
}

/// Nothing for another type of message, or one that is malformed.
template <typename Message>
std::optional<Message> decode(const nlohmann::json& json) {
  try {
    return json.at("type") == Message::kType ? std::optional(json.get<Message>()) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace conform::protocol
