#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/names.h"
#include "harness/catalog/catalog.h"

namespace conform {

enum class Outcome { pass, fail, crash, timeout, unsupported, blocked, skipped, error, not_run };
NLOHMANN_JSON_SERIALIZE_ENUM(Outcome, {{Outcome::pass, "pass"},
                                       {Outcome::fail, "fail"},
                                       {Outcome::crash, "crash"},
                                       {Outcome::timeout, "timeout"},
                                       {Outcome::unsupported, "unsupported"},
                                       {Outcome::blocked, "blocked"},
                                       {Outcome::skipped, "skipped"},
                                       {Outcome::error, "error"},
                                       {Outcome::not_run, "not_run"}})

/// Whether the outcome is the backend's fault.
constexpr bool is_fault(Outcome outcome) {
  return outcome == Outcome::fail || outcome == Outcome::crash || outcome == Outcome::timeout;
}

/// Why a case was skipped. Profiles excuse `torch_version`, `inconclusive`, `not_applicable`, and `opt_in`
/// for large and oom.
enum class SkipKind {
  none,
  torch_version,   ///< This PyTorch lacks the feature.
  inconclusive,    ///< A race could not be provoked.
  opt_in,          ///< Needs --with.
  no_python,       ///< A Python case under the native host.
  supplied,        ///< About something that the harness supplied.
  environment,     ///< Needs an environment check that failed.
  not_applicable,  ///< The probe found nothing to check on this backend.
  configured,      ///< The config skips it, with a reason.
  unchecked,       ///< The capability is there, and no case checks what it does.
  budget,          ///< The time of --budget was spent.
};
NLOHMANN_JSON_SERIALIZE_ENUM(SkipKind, {{SkipKind::none, "none"},
                                        {SkipKind::torch_version, "torch_version"},
                                        {SkipKind::inconclusive, "inconclusive"},
                                        {SkipKind::opt_in, "opt_in"},
                                        {SkipKind::no_python, "no_python"},
                                        {SkipKind::supplied, "supplied"},
                                        {SkipKind::environment, "environment"},
                                        {SkipKind::not_applicable, "not_applicable"},
                                        {SkipKind::configured, "configured"},
                                        {SkipKind::unchecked, "unchecked"},
                                        {SkipKind::budget, "budget"}})

/// What a report shows of a failure. Every field may be empty, and holds untrusted text.
struct Evidence {
  std::string step;  ///< What the probe was doing.
  std::string expected;
  std::string found;
  std::string first;    ///< The first wrong element.
  std::string hint;     ///< Only where the data supports one.
  std::string picture;  ///< Where the wrong elements lie: lines of `.` for right and `#` for wrong.
  std::string signal;   ///< How the worker ended, as "SIGSEGV" or "exit code 0".
  std::string stack;
  std::string output;  ///< The end of what the worker printed during the case.

  bool operator==(const Evidence&) const = default;
};

/// How an operator's calls were carried out, from best to worst. `none` until a call has run.
enum class Route { none, native, composite, fallback };
NLOHMANN_JSON_SERIALIZE_ENUM(Route, {{Route::none, "none"},
                                     {Route::native, "native"},
                                     {Route::composite, "composite"},
                                     {Route::fallback, "fallback"}})

/// Which check of an operator call did not hold.
enum class Check {
  none,
  count,
  result,
  property,
  gradient,
  device,
  sharing,
  buffer,
  argument,
  version,
  exception,
  acceptance,
  support,
  distribution,
  repeatability,
  variety,
  route,
  current_device,
  rounding,
  leak
};
NLOHMANN_JSON_SERIALIZE_ENUM(Check, {{Check::none, "none"},
                                     {Check::count, "count"},
                                     {Check::result, "result"},
                                     {Check::property, "property"},
                                     {Check::gradient, "gradient"},
                                     {Check::device, "device"},
                                     {Check::sharing, "sharing"},
                                     {Check::buffer, "buffer"},
                                     {Check::argument, "argument"},
                                     {Check::version, "version"},
                                     {Check::exception, "exception"},
                                     {Check::acceptance, "acceptance"},
                                     {Check::support, "support"},
                                     {Check::distribution, "distribution"},
                                     {Check::repeatability, "repeatability"},
                                     {Check::variety, "variety"},
                                     {Check::route, "route"},
                                     {Check::current_device, "current_device"},
                                     {Check::rounding, "rounding"},
                                     {Check::leak, "leak"}})

/// Numbers of calls, by a kind of call or by the key of a finding.
using Counts = std::map<std::string, int64_t>;

/// One thing that a case found wrong. findings.h has the form of its key.
struct CaseFinding {
  std::string key;
  std::string message;
  int64_t calls = 0;   ///< Of an operator case: how many were wrong in this way.
  std::string script;  ///< Empty for the first finding, whose script is that of the result.
  std::string repro;
  /// Between a worker and the supervisor: the program in which an earlier worker was lost.
  std::optional<int64_t> lost_in;

  bool operator==(const CaseFinding&) const = default;
};

/// What the result of a recorded or shadowed program's case adds.
/// Uses count the program's calls, repeats included.
struct WorkloadFacts {
  std::string name;  ///< Empty for any other case.
  int64_t uses = 0;
  int64_t checked = 0;  ///< The uses whose call ran on the device and was judged.
  /// Those of them that compute something, as views and copies do not. The first release did not count them.
  std::optional<int64_t> computing;
  int64_t fell_back = 0;                   ///< Of those.
  int64_t scaled = 0;                      ///< The checked uses that were made smaller.
  int64_t merged = 0;                      ///< Those that were checked as another, of other lengths.
  std::map<std::string, int64_t> missing;  ///< What the backend lacks, with the uses that need it.

  // Of a wrong call.
  int64_t position = 0;  ///< Its place in the order in which the program's calls would go wrong.
  std::string module;    ///< As "encoder.0.attention (MultiheadAttention)". May be empty.
  std::string source;    ///< As "train.py:42". May be empty.
  bool backward = false;
  // Of a shadowed program's wrong call.
  int64_t step = 0;
  std::string call;    ///< As the program made it.
  std::string inputs;  ///< The range of each.

  void take_counts(const WorkloadFacts& other) {
    checked = other.checked;
    computing = other.computing;
    fell_back = other.fell_back;
    scaled = other.scaled;
    merged = other.merged;
    missing = other.missing;
  }

  bool operator==(const WorkloadFacts&) const = default;
};

/// What the result of an operator case adds. Operators are named as "aten::add.Tensor" or "aten::abs".
struct OperatorFacts {
  std::string name;  ///< Empty for any other case.
  int64_t calls = 0;
  Counts checked;  ///< The calls that were judged, right or wrong.
  Counts refused;  ///< Those that the backend does not support.
  /// The smallest profile that needs it to run.
  std::optional<Profile> required_for;
  Route route = Route::none;
  double bare_seconds = 0;           ///< Spent in the device's calls, the copies and the CPU's calls.
  std::vector<std::string> reached;  ///< The overloads that need a backend kernel and that the calls came to.
  /// The largest error among its right values, as a share of what was allowed there.
  double tolerance_used = 0;
  /// Pairs of levels of two factors: those that some call had, and all that the search could make.
  int64_t pairs_covered = 0;
  int64_t pairs = 0;
  /// Options whose other values changed the result of no call, so that a kernel could ignore them unseen.
  std::vector<std::string> arguments_without_effect;

  /// Between a worker and the supervisor: the program after which the device no longer worked.
  std::optional<int64_t> poisoned_in;

  // Of a failure.
  std::vector<std::string>
      through;          ///< Those of `reached` that the wrong call came to; or all that another case called.
  std::string variant;  ///< What made the difference, as "'other' is transposed". May be empty.
  std::string trigger;  ///< The same without the names of arguments, where it has any.
  Check check = Check::none;
  std::string script;  ///< Python that repeats the call, after the run's `script_opening`.
  std::string repro;   ///< The whole script's path, relative to the output folder.
  std::string group;   ///< The likely cause in words, the same for all failures that share it.

  /// Out of line, since few results have it and a run may hold very many. At most one.
  std::vector<WorkloadFacts> workload;

  bool operator==(const OperatorFacts&) const = default;
};

struct Result {
  std::string id;
  std::string area;
  std::string requirement;
  Outcome outcome = Outcome::not_run;
  SkipKind skip = SkipKind::none;
  bool expected = false;      ///< A baseline lists this failure.
  bool waived = false;        ///< Passed only under a looser tolerance.
  bool flaky = false;         ///< Failed, then passed alone in a new worker. It still fails.
  bool prerequisite = false;  ///< Not selected: in the plan only because another case needs it.
  /// Of an `environment` case: its worker is lost only when the backend is loaded.
  bool backend_at_fault = false;
  bool cuda_fails_too = false;  ///< CUDA has each of its findings, so it is only a warning.
  bool own_refusal = false;     ///< The backend refused something in words of its own.
  int64_t checks = 0;
  double seconds = 0;
  std::string message;  ///< One line: what was found, or why the case did not run.
  std::string rerun;    ///< A shell command.
  std::string cause;    ///< The id of the case at the root of a blocked or inherited outcome.
  Evidence evidence;
  std::vector<std::string> ran_after;  ///< For a flaky case: the last cases that its worker ran before it.
  std::string opt_in;                  ///< For SkipKind::opt_in: the word that --with lacked.
  std::string measured;                ///< Of a `precision` case: the value to declare, as JSON.
  /// Of a failure: its copies that were more than a run of bytes, such as "strided download".
  std::vector<std::string> copies;
  OperatorFacts op;
  /// Of a fault. The message, the evidence and the script are those of the first.
  std::vector<CaseFinding> findings;

  bool operator==(const Result&) const = default;
};

/// Whether it says something of PyTorch, and nothing of the backend.
inline bool is_about_pytorch(const Result& result) {
  return result.area == kEnvironmentArea && !result.backend_at_fault;
}

/// Empty fields are left out.
void to_json(nlohmann::json& json, const Evidence& self);
void from_json(const nlohmann::json& json, Evidence& self);
nlohmann::json json_schema(const Evidence& self);

/// The JSON of the journal, the worker's answers and, with the requirement's level added, report.json.
/// Reading accepts missing optional keys, and throws InputError or a JSON exception for wrong ones.
void to_json(nlohmann::json& json, const Result& self);
void from_json(const nlohmann::json& json, Result& self);
nlohmann::json json_schema(const Result& self);

}  // namespace conform
