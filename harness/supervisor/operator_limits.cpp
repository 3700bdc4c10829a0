#include "harness/supervisor/operator_limits.h"

#include "harness/catalog/operators/cases.h"
#include "harness/results/error_words.h"

namespace conform {
namespace {

constexpr size_t kMostShrunk = 100;
constexpr size_t kMostShrunkFromCopies = 10;
constexpr size_t kMostRerunsOfGroup = 3;
constexpr size_t kMostReruns = 60;

}  // namespace

void OperatorLimits::learn_kernels(WorkerPool& pool) {
  while (!kernels_ && questions_left_ > 0) {
    --questions_left_;
    kernels_ = pool.kernels();
  }
}

std::optional<Result> OperatorLimits::blocked_by_known_fault(const PlannedCase& planned) const {
  if (!missing_kernel_in_.empty()) {
    Result result = blank_result(planned);
    result.outcome = Outcome::blocked;
    result.cause = missing_kernel_in_;
    result.message = "needs " + missing_kernel_in_ + ", which failed";
    return result;
  }
  const auto hung = hung_in_.find(operator_of(*planned.definition));
  if (hung == hung_in_.end()) {
    return std::nullopt;
  }
  Result result = blank_result(planned);
  result.outcome = Outcome::blocked;
  result.cause = hung->second;
  result.message = "not tried after " + hung->second + " timed out";
  return result;
}

void OperatorLimits::apply_to(CaseRequest& request) const {
  if (failures_ >= kMostShrunk) {
    request.search.shrink = false;
  }
  if (failures_from_copies_ >= kMostShrunkFromCopies) {
    request.search.wrong_copies = copy_causes_.copies_of({CauseFinder::Kind::copy});
  }
}

void OperatorLimits::note(Result& result) {
  if (result.area == "registration" && is_fault(result.outcome) && missing_kernel_in_.empty() &&
      missing_kernel_in(result)) {
    missing_kernel_in_ = result.id;
  }
  name_scripts(result);
  if (result.area == "copy" && is_fault(result.outcome)) {
    copy_causes_.note(result);
  }
  if (!is_operator_failure(result)) {
    return;
  }
  const bool is_from_copy = copy_causes_.key_of(result).kind == CauseFinder::Kind::copy;
  if (!result.cuda_fails_too) {
    failures_ += !is_from_copy || ++failures_from_copies_ <= kMostShrunkFromCopies ? 1 : 0;
  }
  // A hang on invalid input says nothing of valid input.
  if (result.outcome == Outcome::timeout && !has_invalid_inputs(result.id)) {
    hung_in_.emplace(result.op.name, result.id);
  }
  result.op.group = groups_.add(result);
}

bool OperatorLimits::allows_rerun(const Result& failure) {
  // A heap that one call corrupted kills a later one: only a rerun tells the victim from the culprit.
  if (failure.outcome == Outcome::crash) {
    return true;
  }
  size_t& reruns = reruns_[failure.outcome];
  if (failure.cuda_fails_too || reruns == kMostReruns ||
      ++reruns_by_group_[failure.op.group] > kMostRerunsOfGroup) {
    return false;
  }
  ++reruns;
  return true;
}

}  // namespace conform
