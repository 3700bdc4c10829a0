#include "harness/probe/race.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>
#include <ATen/record_function.h>

#include <algorithm>
#include <chrono>

#include "harness/base/errors.h"

namespace conform {
namespace {

constexpr int kBusyRounds = 8;

/// A control that wins once may have been lucky, and so may a faulty backend.
constexpr int kRepeats = 3;

/// The busy work doubles in width until it adds this much to a run, so a fast device gets a wide one. This
/// limits the effort, and decides no check.
constexpr std::chrono::milliseconds kAffordable(4);

using Clock = std::chrono::steady_clock;
using Control = std::function<bool(Race&)>;
using Trial = std::function<Reading(Race&)>;

bool can_multiply(Probe& probe) {
  const at::Tensor matrix = probe.upload(probe.host_small({4, 4}));
  return !probe.attempt([&] { probe.read_back(at::mm(matrix, matrix)); });
}

void run_with_more_busy_work(Probe& probe, const std::string& label, const Control& control,
                             const Trial& trial) {
  const auto run = [&](BusyWork busy_work, const auto& action) {
    Race race(probe, busy_work);
    return action(race);
  };
  Clock::duration latest_run{};
  const auto is_conclusive = [&](BusyWork busy_work) {
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      const auto start = Clock::now();
      probe.step("the control for " + label);
      const bool shows_race = run(busy_work, control);
      probe.step(label);
      const Reading reading = run(busy_work, trial);
      latest_run = Clock::now() - start;
      probe.expect_same(reading.seen, reading.wanted, "what was read");
      if (!shows_race) {
        return false;
      }
    }
    return true;
  };

  if (is_conclusive({})) {
    return;
  }
  const Clock::duration limit = 2 * latest_run + kAffordable;
  for (const bool multiplies : {false, true}) {
    if (multiplies && !can_multiply(probe)) {
      break;
    }
    for (const int64_t width : {256, 512, 1024, 2048, 4096}) {
      if (is_conclusive({.multiplies = multiplies, .width = width})) {
        return;
      }
      if (latest_run > limit) {
        break;
      }
    }
  }
  probe.skip(SkipKind::inconclusive, "the data was right, but the control could not provoke the race");
}

}  // namespace

Race::~Race() {
  // An exception on its way out must not seem to have passed through these copies.
  const at::RecordFunctionGuard unobserved(false);
  for (const TrackedStream& entry : streams_) {
    try {
      finish(entry.stream);
    } catch (...) {
      // The trial has its reading already, or is on its way out with the first error.
      probe_.backend().runtime().current_exception();
    }
  }
}

c10::Stream Race::current_stream(c10::Device device) { return track(probe_.guard().getStream(device)); }

c10::Stream Race::new_stream(c10::Device device) { return track(probe_.guard().getNewStream(device)); }

c10::Stream Race::chosen_stream(c10::Device device) {
  return probe_.text("stream", "current") == "side" ? new_stream(device) : current_stream(device);
}

at::Tensor Race::values() { return probe_.host_small({16, 16}); }

at::Tensor Race::settled(const at::Tensor& host, c10::Device device) {
  const at::Tensor tensor = keep(probe_.upload(host, device));
  probe_.read_back(tensor);
  return tensor;
}

void Race::hold_up(c10::Stream stream) {
  if (busy_work_.width == 0) {
    return;
  }
  const TrackedStream& entry = tracked(stream);
  at::Tensor out = entry.busy_work_out;
  const OnStream on_stream(stream);
  for (int round = 0; round < kBusyRounds; ++round) {
    busy_work_.multiplies ? at::mm_out(out, entry.busy_work_in, entry.busy_work_in)
                          : out.copy_(entry.busy_work_in);
  }
}

void Race::finish(c10::Stream stream) {
  const OnStream on_stream(stream);
  at::empty({1}).copy_(tracked(stream).marker);
  probe_.attempt([&] { stream.synchronize(); });
}

c10::Stream Race::track(c10::Stream stream) {
  // Allocated now, because an allocation in the middle of the race may wait for the device.
  const auto matrix = [&] {
    return busy_work_.width == 0 ? at::Tensor()
                                 : at::empty({busy_work_.width, busy_work_.width}, stream.device());
  };
  streams_.push_back({stream, settled(probe_.host_small({1}), stream.device()), matrix(), matrix()});
  return stream;
}

const Race::TrackedStream& Race::tracked(c10::Stream stream) const {
  const auto entry = std::ranges::find(streams_, stream, &TrackedStream::stream);
  if (entry == streams_.end()) {
    throw HarnessError("the stream does not belong to this race");
  }
  return *entry;
}

void expect_ordered(Probe& probe, const std::string& label,
                    const std::function<Reading(Race&, bool precaution)>& trial) {
  const auto goes_wrong = [&](Race& race) {
    const Reading reading = trial(race, false);
    return !reading.seen.equal(reading.wanted);
  };
  run_with_more_busy_work(probe, label, goes_wrong, [&](Race& race) { return trial(race, true); });
}

void expect_in_order(Probe& probe, const std::string& label, const std::function<Reading(Race&)>& trial) {
  const auto stays_queued = [&](Race& race) {
    const c10::Stream stream = race.chosen_stream(probe.device());
    const at::Tensor source = race.settled(race.values());
    const at::Tensor slot = race.settled(race.values());
    const OnStream on_stream(stream);
    race.hold_up(stream);
    slot.copy_(source);
    bool was_busy = false;
    probe.attempt([&] { was_busy = !stream.query(); });
    race.finish(stream);
    // A query that always says busy shows nothing.
    return was_busy && stream.query();
  };
  run_with_more_busy_work(probe, label, stays_queued, trial);
}

}  // namespace conform
