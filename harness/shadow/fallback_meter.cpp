#include "harness/shadow/fallback_meter.h"

#include <chrono>

#include "harness/operators/execute/kernel_facts.h"

namespace conform {
namespace {

/// A call on the device that computes something, and has not ended.
struct OpenKernel {
  bool has_downloaded = false;
  bool fell_back = false;
  int copies_open = 0;
};

thread_local LiveCall* followed = nullptr;
thread_local std::vector<OpenKernel> open_kernels;

int64_t bytes_in(c10::ArrayRef<const c10::IValue> values) {
  int64_t bytes = 0;
  for (const c10::IValue& value : values) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      bytes += is_ordinary(tensor) && !tensor.is_cpu() ? static_cast<int64_t>(tensor.nbytes()) : 0;
    });
  }
  return bytes;
}

}  // namespace

void FallbackMeter::follow(LiveCall* call) { followed = call; }

CallObserver::OnEnd FallbackMeter::begin(const at::RecordFunction& call) {
  if (followed == nullptr) {
    return nullptr;
  }
  const KernelFacts& op = facts_of(call);
  const auto [on_device, on_host] = sides_of(call.inputs());
  if (!open_kernels.empty()) {
    OpenKernel& outer = open_kernels.back();
    outer.has_downloaded = outer.has_downloaded || (on_device && is_download(op, call.inputs()));
    outer.fell_back =
        outer.fell_back || op.name == "aten::_to_cpu" ||
        (!on_device && on_host && op.computes && outer.has_downloaded && outer.copies_open == 0);
    if (op.moves || op.name == "aten::_to_cpu") {
      ++outer.copies_open;
      return [](const at::RecordFunction& /*call*/, bool /*raised*/) { --open_kernels.back().copies_open; };
    }
  }
  if (!on_device || !op.computes) {
    return nullptr;
  }
  followed->products.merge(products_of(op.name));
  open_kernels.push_back({.fell_back = op.needs_fallback()});
  return [this, &op, owner = followed, bytes = bytes_in(call.inputs()),
          start = std::chrono::steady_clock::now()](const at::RecordFunction& ended, bool raised) {
    const bool fell_back = open_kernels.back().fell_back;
    open_kernels.pop_back();
    if (fell_back && !raised && owner->computes) {
      owner->fell_back = true;
      const std::lock_guard lock(mutex_);
      FallbackCost& cost = costs_[op.name];
      ++cost.calls;
      cost.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      cost.bytes += bytes + bytes_in({ended.outputs().data(), ended.outputs().size()});
    }
  };
}

std::vector<FallbackCost> FallbackMeter::ranked() {
  const std::lock_guard lock(mutex_);
  std::vector<FallbackCost> all;
  for (const auto& [name, cost] : costs_) {
    all.emplace_back(cost).op = name;
  }
  std::ranges::stable_sort(all, std::greater(), &FallbackCost::seconds);
  return all;
}

void FallbackMeter::clear() {
  const std::lock_guard lock(mutex_);
  costs_.clear();
}

}  // namespace conform
