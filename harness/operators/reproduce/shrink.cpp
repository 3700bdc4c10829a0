#include "harness/operators/reproduce/shrink.h"

#include <ATen/ops/empty.h>

namespace conform {
namespace {

constexpr int kMostAttempts = 80;

at::Tensor cropped(const at::Tensor& tensor, at::IntArrayRef sizes) {
  const at::Tensor corner = tensor.as_strided(sizes, tensor.strides());
  return is_plain(tensor) ? at::empty(sizes, tensor.dtype()).copy_(corner) : corner;
}

class Shrinker {
 public:
  Shrinker(Failure failure, CallChecker& checker) : failure_(std::move(failure)), checker_(checker) {}

  /// A sample may come with a layout of its own.
  void blame_layout() {
    const Call given = failure_.variant.call;
    const std::vector<Slot> slots = given.slots();
    for (const Slot& slot : slots) {
      if (const at::Tensor tensor = given.tensor(slot); !is_plain(tensor)) {
        Call call = failure_.variant.call;
        call.replace(slot, at::empty(tensor.sizes(), tensor.dtype()).copy_(tensor));
        if (attempt(call) == CallOutcome::Kind::right && failure_.variant.difference.empty()) {
          failure_.variant.difference = given.label(slot) + " is a view";
        }
      }
    }
  }

  void shorten() {
    for (bool progress = true; progress;) {
      const std::vector<Axis> axes = axes_of(failure_.variant.call);
      progress = std::ranges::any_of(axes, [&](const Axis& axis) { return shorten(axis); });
    }
  }

  void round_values() {
    for (const int64_t decimals : {0, 2}) {
      const auto round = [&](const at::Tensor& buffer) {
        return buffer.is_floating_point() ? buffer.round(decimals) : buffer;
      };
      if (attempt(map_buffers(failure_.variant.call, round)) == CallOutcome::Kind::wrong) {
        return;
      }
    }
  }

  Failure result() && { return std::move(failure_); }

 private:
  /// Bisects, though a fault need not be monotonic: any shorter call that fails will do.
  bool shorten(const Axis& axis) {
    if (!shortest_.emplace(axis.size, axis.where).second) {
      return false;
    }
    const Call longest = failure_.variant.call;
    int64_t passing = 0;
    int64_t failing = axis.size;
    for (int64_t length = 1; length < failing && attempts_ < kMostAttempts;) {
      const std::optional<Call> call = with_length(longest, axis, length, INT64_MAX, cropped);
      (call && attempt(*call) == CallOutcome::Kind::wrong ? failing : passing) = length;
      length = passing == 1 ? 2 : (passing + failing + 1) / 2;
    }
    shortest_.emplace(failing, axis.where);
    return failing < axis.size;
  }

  /// Keeps the call if it is wrong in the same way.
  CallOutcome::Kind attempt(const Call& call) {
    const Dress& dress = failure_.variant.dress;
    const std::optional<Trial> trial = ++attempts_ > kMostAttempts + 2 ? std::nullopt
                                       : dress                         ? dress(call)
                                                                       : Trial{.call = call};
    const CallOutcome outcome = trial ? checker_.check(*trial) : CallOutcome();
    if (outcome.kind != CallOutcome::Kind::wrong) {
      return outcome.kind;
    }
    if (outcome.finding.claim != failure_.finding.claim) {
      return CallOutcome::Kind::inapplicable;
    }
    failure_.variant.call = call;
    failure_.trial = *trial;
    failure_.finding = outcome.finding;
    return outcome.kind;
  }

  Failure failure_;
  CallChecker& checker_;
  int attempts_ = 0;
  std::set<std::pair<int64_t, Axis::Where>> shortest_;
};

}  // namespace

Failure shrink(Failure failure, CallChecker& checker, const Policy& policy) {
  // A smaller random call may be right by chance, and stated results fit one call alone.
  const bool may_change = policy.takes_other_values() && policy.random.empty() && !failure.trial.call.returns;
  Shrinker shrinker(std::move(failure), checker);
  shrinker.blame_layout();
  if (may_change) {
    shrinker.shorten();
    shrinker.round_values();
  }
  return std::move(shrinker).result();
}

}  // namespace conform
