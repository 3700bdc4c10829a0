#include "harness/operators/execute/surroundings.h"

#include <ATen/ops/empty.h>
#include <ATen/record_function.h>
#include <c10/core/DeviceGuard.h>

#include "harness/numerics/transfer.h"
#include "harness/operators/execute/executor.h"

namespace conform {

Surroundings::Surroundings(const Invocation& invocation, const Target& target) {
  std::vector<at::Tensor> blocks;
  blocks.reserve(invocation.poisoned_blocks.size());
  for (const int64_t floats : invocation.poisoned_blocks) {
    // These bits are NaN in every floating-point type.
    blocks.push_back(upload(at::empty({floats}, at::kInt).fill_(-1).view(at::kFloat), target.device));
  }
  blocks.clear();

  const auto make = [&target](const Call& call, const Executor::Around& around) {
    return !target.runtime.attempt(
        [&] { Executor().run({.call = call}, nullptr, target.device, /*has_storage=*/false, around); });
  };
  for (const Call& call : invocation.earlier) {
    make(call, nullptr);
  }
  if (!invocation.two_threads) {
    return;
  }
  other_calls_ = 0;
  other_thread_ = std::thread([this, make, &target, &call = invocation.earlier.back()] {
    const at::DisableRecordFunctionGuard unobserved;
    c10::OptionalDeviceGuard device;
    for (bool works = !target.runtime.attempt([&] { device.reset_device(target.device); });
         works && seen_calls_ != kStopped;) {
      works = make(call, [&](const std::function<void()>& action) {
        const int begun = ++other_calls_;
        other_calls_.notify_one();
        // The threads take turns to go first, since it is the first whose data the second overwrites.
        for (int seen = seen_calls_; begun % 2 == 1 && seen < begun; seen = seen_calls_) {
          seen_calls_.wait(seen);
        }
        action();
      });
    }
    other_calls_ = -1;
    other_calls_.notify_one();
  });
}

void Surroundings::await_other_call() {
  other_calls_.wait(seen_calls_);
  seen_calls_ = std::max<int>(other_calls_, 0);
  seen_calls_.notify_one();
}

Surroundings::~Surroundings() {
  seen_calls_ = kStopped;
  seen_calls_.notify_one();
  if (other_thread_.joinable()) {
    other_thread_.join();
  }
}

}  // namespace conform
