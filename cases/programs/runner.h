#pragma once

#include <c10/core/Event.h>

#include <optional>

#include "cases/programs/step.h"
#include "harness/probe/probe.h"

namespace conform::programs {

struct Failure {
  size_t step;  ///< Its index.
  Evidence evidence;
  /// Of a check: a Python expression of `found`, and the value that it should have.
  std::string subject;
  std::string expected;
  bool has_raised = false;
  std::optional<std::string> missing_operator;
};

/// Runs programs on the device, beside the model.
class Runner {
 public:
  Runner(Probe& probe, const Places& places, int streams, bool waits);

  /// Leaves the device idle, on its first stream.
  std::optional<Failure> run(const Program& program);
  /// Queues the program's work and returns its tensors, with nothing checked or awaited.
  Tensors start(const Program& program);

  int64_t checks() const { return checks_; }

  /// Exits with 1 for that failure, or in the way of the device when there is none.
  std::string script_of(const Program& program, const std::optional<Failure>& failure = {}) const;

 private:
  void weigh_ballast();
  void delay() const;
  void take(const Step& step, Tensors& tensors);
  void finish();

  Probe& probe_;
  Places places_;
  bool waits_;
  std::vector<c10::Stream> streams_;
  std::vector<c10::Event> events_;
  at::Tensor ballast_;
  int64_t checks_ = 0;
};

}  // namespace conform::programs
