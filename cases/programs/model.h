#pragma once

#include <array>
#include <optional>
#include <set>

#include "cases/programs/step.h"

namespace conform::programs {

/// In the place of a stream.
inline constexpr int kHost = kStreams;

/// A step must not start before `waiter` has waited for the stream `awaited`.
struct MissingWait {
  int waiter;
  int awaited;
};

/// The state of a program: its values, on the CPU, and which of its work is known to come before which.
///
/// It counts only on the orders that PyTorch promises, so a program that it accepts has one right result on
/// every device. Copies between the two devices order both, so the work of the other device counts as that of
/// stream 0.
class Model {
 public:
  /// Takes the step if it is legal, and else changes nothing.
  bool apply(const Step& step);
  /// What a step lacks that is legal but for its order.
  std::optional<MissingWait> missing_wait(const Step& step) const;

  const Tensors& tensors() const { return tensors_; }
  Place place_of(int tensor) const { return memory_of(tensor).place; }
  /// The stream for which its memory was allocated.
  int home_of(int tensor) const { return memory_of(tensor).home; }
  int current_stream() const { return current_; }

 private:
  /// How many steps of each stream are known to be complete.
  using Clock = std::array<int, kStreams>;
  struct Use {
    int stream;
    int position;
    bool writes;
  };
  struct Memory {
    Place place;
    int home;
    std::vector<Use> uses;
    std::set<int> recorded;
  };
  struct Access {
    int tensor;
    bool writes;
  };

  static std::vector<Access> accesses_of(const Step& step);
  const Memory& memory_of(int tensor) const;
  Memory& memory_of(int tensor);
  bool has_operands(const Step& step) const;
  bool has_one_result(const Step& step) const;
  std::optional<MissingWait> missing_wait_to_free(int tensor) const;
  Clock seen_by(int waiter) const;
  void wait(int waiter, const Clock& awaited);
  void note_accesses(const Step& step);
  void note_order(const Step& step);

  Tensors tensors_;
  std::map<const c10::StorageImpl*, Memory> memories_;
  std::array<Clock, kStreams + 1> clocks_{};
  std::array<std::optional<Clock>, kEvents> events_;
  int current_ = 0;
};

/// Without the steps that are not legal, as some are once another has been left out.
Program legal_part_of(const Program& program);

}  // namespace conform::programs
