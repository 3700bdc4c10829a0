#pragma once

#include "harness/operators/check/call_checker.h"
#include "harness/operators/generate/sources.h"
#include "harness/operators/generate/transforms.h"
#include "harness/operators/run.h"

namespace conform {

/// The course of one operator case: numbered programs, up to the first that is wrong.
class OperatorCase {
 public:
  /// Unwinds the generators of programs.
  struct Failure {
    Sample sample;
    Transforms transforms;
    Finding finding;
  };

  OperatorCase(const OperatorRequest& request, const c10::OperatorHandle& op);

  /// Throws Failure.
  CallOutcome attempt(const Sample& sample, Transforms transforms);
  /// The program of `request.lost_in`.
  Failure loss() const;

  /// The failure, shrunk and with its script.
  Result failed(Failure failure);
  Result passed(std::vector<std::string> notes) const;
  /// Adds the counts and the route.
  Result with_facts(Result result) const;

  const OperatorRequest& request;
  const c10::OperatorHandle op;
  const Policy policy;
  CallChecker checker;
  const TransformContext transform_context;

 private:
  CallOutcome check(const Sample& sample, const Transforms& transforms);

  int64_t next_number_ = 0;
  bool waived_ = false;
};

/// The two sources of programs: a case's samples and their variants, or a recorded program's calls.
Result check_samples(OperatorCase& current);
Result check_workload(OperatorCase& current);

}  // namespace conform
