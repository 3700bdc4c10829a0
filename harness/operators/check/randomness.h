#pragma once

#include "harness/operators/check/finding.h"
#include "harness/operators/execute/executor.h"
#include "harness/operators/program/policy.h"

/// Checks of calls that draw random numbers. A device may have any generator, so no value is compared.
namespace conform {

struct RandomCall {
  const Call& call;
  const Policy& policy;
  std::function<Observation()> on_cpu;
  std::function<Observation()> on_device;
};

/// Whether every value is one that the call can give.
std::optional<Finding> check_support(const RandomCall& random, const Observation& found);

/// Whether a call gives enough numbers for `check_sample` to be quick.
bool is_worth_sampling(const Observation& found);

/// Repeats the call: the numbers change, are distributed as the CPU's, and come again after the generator of
/// `seeded` is given the same seed. A correct backend fails with a probability below kFalseAlarmRate.
std::optional<Finding> check_sample(const RandomCall& random, std::optional<c10::Device> seeded);

}  // namespace conform
