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

  const auto make = [&target](const Call& call) {
    return !target.runtime.attempt(
        [&] { Executor().run({.call = call}, call.op, target.device, /*has_storage=*/false); });
  };
  std::ranges::for_each(invocation.earlier, make);
  if (!invocation.two_threads) {
    return;
  }
  other_calls_ = 0;
  other_thread_ = std::thread([this, make, &target, &call = invocation.earlier.back()] {
    const at::DisableRecordFunctionGuard unobserved;
    c10::OptionalDeviceGuard device;
    for (bool works = !target.runtime.attempt([&] { device.reset_device(target.device); });
         works && !must_stop_;) {
      ++other_calls_;
      other_calls_.notify_one();
      works = make(call);
    }
    other_calls_ = -1;
    other_calls_.notify_one();
  });
}

void Surroundings::await_other_call() {
  if (const int begun = other_calls_; begun >= 0) {
    other_calls_.wait(begun);
  }
}

Surroundings::~Surroundings() {
  must_stop_ = true;
  if (other_thread_.joinable()) {
    other_thread_.join();
  }
}

}  // namespace conform
