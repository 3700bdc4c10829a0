#pragma once

#include <chrono>
#include <functional>

#include "harness/operators/execute/twin.h"
#include "harness/operators/program/call.h"
#include "harness/operators/program/target.h"

namespace conform {

/// What an invocation left behind on one side, all of it brought to the host.
struct Observation {
  struct Returned {
    at::Tensor value;                   ///< Contiguous. A number has no dimensions; None is undefined.
    std::optional<c10::Device> device;  ///< Where it was, for a tensor.
    bool may_alias = false;             ///< By the schema.
    /// The buffer whose memory it shares; or the number of buffers plus that of an earlier result.
    std::optional<size_t> shares;
  };
  struct Argument {
    size_t buffer = 0;
    bool returned = false;
    bool version_changed = false;
  };
  struct Buffer {
    at::Tensor before;
    at::Tensor after;  ///< Undefined when it is all one written argument, which was returned.
  };

  /// The values that the argument in a slot has afterwards.
  at::Tensor argument_value(const Call& call, const std::vector<Slot>& slots, size_t slot) const;

  std::vector<at::Tensor> result_values() const;
  bool has_changed_inputs() const;

  std::vector<Returned> results;  ///< Lists are flattened.
  std::vector<at::Tensor> gradients;
  std::vector<Argument> arguments;  ///< One for each slot.
  std::vector<Buffer> buffers;
  int64_t period_start = 0;  ///< Of a tiled call: where on its long axis these values were.
  int64_t leaked_bytes = 0;  ///< By each of several repeats.
};

/// Carries out invocations on the CPU or on a device.
class Executor {
 public:
  /// Gets the action that calls the operator or takes gradients, and must run it.
  using Around = std::function<void(const std::function<void()>& action)>;

  /// A `twin` stands in for the call's operator. Without `has_storage`, sharing of memory goes unseen.
  /// Throws what the operator or a copy throws.
  Observation run(const Invocation& invocation, const Twin* twin, c10::Device device, bool has_storage,
                  const Around& around = nullptr);
  /// Repeats the call on the same tensors. The results are those that lie farthest from `expected`.
  Observation run_repeatedly(const Invocation& invocation, const Target& target,
                             const std::vector<at::Tensor>& expected, const Around& around);
  /// At the length of its tiling. The values are those of the period that lies farthest from `expected`, or
  /// without that from the first.
  Observation run_tiled(const Invocation& invocation, const Twin* twin, c10::Device device, bool has_storage,
                        const Observation* expected, const Around& around = nullptr);
  /// On the CPU, with memory of this byte before and after each buffer, and in each new tensor.
  Observation run_surrounded(const Invocation& invocation, const Twin* twin, uint8_t byte);
  /// What a correct operator would leave of a call that states its results.
  static Observation stated(const Call& call);

  /// The time so far inside operators and copies.
  double bare_seconds() const { return std::chrono::duration<double>(bare_).count(); }

 private:
  class Placement;

  std::chrono::steady_clock::duration bare_{};
};

}  // namespace conform
