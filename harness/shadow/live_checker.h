#pragma once

#include "harness/device/backend.h"
#include "harness/operators/check/call_checker.h"
#include "harness/shadow/live_call.h"
#include "harness/shadow/shadow_log.h"
#include "harness/shadow/storages.h"

namespace conform {

/// Judges a program's calls by the engine's rules, and logs what it finds. The device's own results are
/// judged where the program runs there. Otherwise the call is made there too.
class LiveChecker {
 public:
  LiveChecker(Backend& backend, const Arithmetic& declared, KnownOperators& operators, Storages& storages,
              ShadowLog& log);

  /// Before the call can write to its inputs. Returns what `end` needs.
  std::optional<Invocation> begin(LiveCall& call);
  void end(LiveCall& call, std::optional<Invocation> invocation);
  /// For a call that raised on the device. It is made again, to learn why.
  void explain_exception(LiveCall& call, std::optional<Invocation> invocation);
  void note_unchecked(const LiveCall& call, const std::string& reason);
  /// For an error in the copies that are made for the check.
  void note_raised(const LiveCall& call, const Raised& raised);
  void note_missing(const std::string& name);

  /// Whether the device has stopped working.
  bool is_poisoned() const { return is_poisoned_; }

 private:
  /// With all that the engine needs to make calls on the device.
  const Target& whole_target();
  ShadowLog::Operator& entry_for(const LiveCall& call);
  const OperatorRules& rules_for(const LiveCall& call) { return operators_.rules(call.op, call.dtype()); }
  CallOutcome judge(LiveCall& call, const Invocation& invocation, bool is_observed);
  /// Judges it, and once more if a cached input was stale.
  CallOutcome judge_with_cache(LiveCall& call, Invocation& invocation);
  void check_gradients(LiveCall& call, Invocation invocation);
  void count(const LiveCall& call, const Invocation& invocation, const CallOutcome& outcome);
  void note_wrong(const LiveCall& call, const Invocation* invocation, const Finding& finding);
  /// The report of the shrunk call. Nothing when the call is right by itself.
  std::optional<Result> reproduce(const LiveCall& call, const Invocation& invocation, std::string& data);

  Backend& backend_;
  KnownOperators& operators_;
  Storages& storages_;
  ShadowLog& log_;
  DeviceArithmetic arithmetic_;
  Target target_;

  std::set<std::string> missing_;   ///< What the latest call lacked.
  std::set<size_t> known_refused_;  ///< The kinds of call whose missing operators have been looked for.
  size_t findings_ = 0;
  bool is_poisoned_ = false;
};

}  // namespace conform
