#pragma once

#include "harness/operators/call_log.h"
#include "harness/operators/check/call_checker.h"
#include "harness/operators/generate/sources.h"
#include "harness/operators/generate/transforms.h"
#include "harness/operators/reproduce/shrink.h"
#include "harness/operators/run.h"

namespace conform {

/// The course of one operator case: numbered programs, and the findings that they lead to.
class OperatorCase {
 public:
  struct Failure {
    Sample sample;
    Transforms transforms;
    Finding finding;
  };
  /// Unwinds the generators of programs.
  struct Stopped {
    std::optional<Result> result;  ///< Unless it is what the programs so far make.
  };

  OperatorCase(const OperatorRequest& request, const c10::OperatorHandle& op);

  /// `of_sample` is what became of the sample alone. Throws Stopped.
  CallOutcome attempt(const Sample& sample, const Transforms& transforms, const CallOutcome& of_sample = {});
  /// The program of `request.lost_in`, shrunk and with its script.
  Result describe_loss();

  bool has_judged() const { return !log_.checked.empty(); }
  /// The failure or the pass that the calls make, or `otherwise` when none was judged. `notes` are for a
  /// pass.
  Result conclude(std::vector<std::string> notes, const Result& otherwise);
  /// With the counts and the route, whatever the calls showed.
  Result with_facts(Result result) const;
  const CallLog& log() const { return log_; }

  /// May add to the report of a wrong call.
  std::function<void(const Failure&, Result&)> annotate;

  std::vector<std::string> arguments_without_effect;
  int64_t pairs = 0;
  int64_t pairs_covered = 0;

  const OperatorRequest& request;
  const c10::OperatorHandle op;
  const Policy policy;
  CallChecker checker;
  const TransformContext transform_context;

 private:
  CallOutcome check(const Sample& sample, const Transforms& transforms, bool uses_device = true);
  CallOutcome attempt_on_device(const Sample& sample, const Transforms& transforms,
                                const CallOutcome& of_sample);
  /// For a call that cost an earlier worker, or that is of the same kind as one that did.
  CallOutcome attempt_lost(const Sample& sample, const Transforms& transforms);
  /// `control` is the finding of the program before, if that was wrong.
  CallLog::Entry& note_wrong(Failure failure, bool is_sample_wrong, CallLog::Entry* control);
  /// The faults of CUDA whose condition is not what makes this call wrong.
  std::set<const Policy::CudaFault*> wrong_without_condition(const Failure& failure, const FindingKey& key);
  /// Notes the faults of CUDA whose condition this wrong call does not meet.
  void note_arguments(CallLog::Entry& entry, const Sample& sample, const Transforms& transforms);
  /// Repeats a call that is right when it is made again, until it is wrong once more.
  void make_repeatable(Failure& failure);
  ShrinkContext shrink_context(Failure& failure);
  Result report(Failure failure, std::vector<std::string> through, bool shrinks, bool has_script);

  CallLog log_;
  int64_t number_ = -1;
  CallLog::Entry* latest_finding_ = nullptr;
  std::string waiver_;
};

/// The two sources of programs: a case's samples and their variants, or a recorded program's calls.
Result check_samples(OperatorCase& current);
Result check_workload(OperatorCase& current);

}  // namespace conform
