#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/operators/reproduce/shrink.h"

namespace conform {

/// The course of one operator case: numbered trials, up to the first that is wrong.
class OperatorCase {
 public:
  /// Ends the probe as skipped for a recorded operator that this PyTorch lacks.
  explicit OperatorCase(Probe& probe);

  [[noreturn]] void conclude(Result result) { probe_.conclude(std::move(result), checker_.checks()); }

 protected:
  /// Unwinds the makers of trials.
  struct FailureFound {};

  /// Throws FailureFound.
  CallOutcome attempt(const Variant& variant);
  /// Whether the supervisor asks only what a call was, in which it lost a worker. Nothing runs on the device.
  bool only_describes() const { return describe_ >= 0; }

  void note_facts();
  /// After FailureFound: the failure, shrunk and with its script.
  Result failed();
  Result passed(std::vector<std::string> notes) const;

  Probe& probe_;
  const nlohmann::json& parameters_;
  c10::OperatorHandle op_;
  Policy policy_;
  CallChecker checker_;

 private:
  std::set<int64_t> avoid_;
  int64_t describe_;
  int64_t next_number_ = 0;
  bool waived_ = false;
  std::optional<Failure> failure_;
};

}  // namespace conform
