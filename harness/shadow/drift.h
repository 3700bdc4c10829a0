#pragma once

#include "harness/shadow/live_call.h"
#include "harness/shadow/storages.h"

namespace conform {

/// Carries a CPU copy of each of the device's storages through a program, and measures how far the two part.
/// A storage that has none gets the device's values when it is first read.
class Drift {
 public:
  explicit Drift(Storages& storages) : storages_(storages) {}

  /// The CPU's arguments, taken before the device can write to its own.
  Values begin(const LiveCall& call);
  /// Makes the call with them.
  void end(LiveCall& call, Values arguments, const Policy& policy);
  /// For a call that the CPU cannot follow.
  void forget_written(const LiveCall& call);

  const DriftSummary& summary(bool is_final);

 private:
  at::Tensor copy_of(const at::Tensor& tensor);
  void keep(const at::Tensor& tensor, const at::Tensor& values);
  void take_device_values(LiveCall& call);
  void compare(LiveCall& call, const at::Tensor& found, const at::Tensor& expected);
  void note_read_back(const CallSite& site, at::ScalarType dtype, float drift);
  void note_latest();

  Storages& storages_;
  DriftSummary summary_;
  std::unordered_map<std::string, size_t> module_numbers_;
  int64_t steps_in_a_point_ = 1;
  /// The latest result. Only the last one before another module begins is a module's.
  std::optional<std::pair<CallSite, float>> latest_;
};

}  // namespace conform
