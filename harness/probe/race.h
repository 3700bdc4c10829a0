#pragma once

#include <c10/core/Stream.h>
#include <c10/core/StreamGuard.h>

#include <functional>
#include <vector>

#include "harness/probe/probe.h"

namespace conform {

/// Work that keeps a stream busy: a few copies or products of square matrices. Width 0 is none.
struct BusyWork {
  bool multiplies = false;
  int64_t width = 0;
};

/// Makes a stream current while it lives, and leaves the current device as the case set it.
class OnStream {
 public:
  explicit OnStream(c10::Stream stream) : guard_(stream) {}

 private:
  c10::MultiStreamGuard guard_;
};

/// One run of a race. It keeps its tensors until its streams have finished, so that work which lost the
/// race cannot land in a later case's memory.
class Race {
 public:
  Race(Probe& probe, BusyWork busy_work) : probe_(probe), busy_work_(busy_work) {}
  Race(const Race&) = delete;
  Race& operator=(const Race&) = delete;
  ~Race();

  c10::Stream current_stream(c10::Device device);
  c10::Stream new_stream(c10::Device device);
  /// A new stream when the case's `stream` parameter is "side", else the current one.
  c10::Stream chosen_stream(c10::Device device);

  /// New whole numbers on the host, as a square matrix whose sums and products are exact.
  at::Tensor values();
  /// An upload that has arrived, for every stream. Make these before holding a stream up.
  at::Tensor settled(const at::Tensor& host, c10::Device device);
  at::Tensor settled(const at::Tensor& host) { return settled(host, probe_.device()); }
  at::Tensor keep(const at::Tensor& tensor) { return kept_.emplace_back(tensor); }

  /// Queues the busy work, so that what follows on the stream starts late.
  void hold_up(c10::Stream stream);
  /// Waits for the stream both by a blocking read and by synchronize, since either may be at fault.
  void finish(c10::Stream stream);

 private:
  struct TrackedStream {
    c10::Stream stream;
    at::Tensor marker;
    at::Tensor busy_work_in;
    at::Tensor busy_work_out;
  };

  c10::Stream track(c10::Stream stream);
  const TrackedStream& tracked(c10::Stream stream) const;

  Probe& probe_;
  BusyWork busy_work_;
  std::vector<TrackedStream> streams_;
  std::vector<at::Tensor> kept_;
};

/// Two host tensors, which are equal when the work was ordered.
struct Reading {
  at::Tensor seen;
  at::Tensor wanted;
};

/// Checks by data that a precaution orders some work. `trial` leaves the precaution out for the control,
/// which must then read wrong data. Where no busy work makes it so, as on a synchronous device, a right
/// result shows nothing, and the case is skipped as inconclusive. A wrong result always fails.
void expect_ordered(Probe& probe, const std::string& label,
                    const std::function<Reading(Race&, bool precaution)>& trial);

/// The same for an order that the backend owes with no precaution. The control shows that work on the
/// case's stream is still queued when its call has returned.
void expect_in_order(Probe& probe, const std::string& label, const std::function<Reading(Race&)>& trial);

}  // namespace conform
