#pragma once

#include <list>
#include <optional>

#include "harness/operators/program/policy.h"
#include "harness/results/findings.h"

namespace conform {

/// What became of the calls of one case, by kind of call and by finding.
class CallLog {
 public:
  struct Entry {
    FindingKey key;
    int64_t calls = 0;
    std::optional<int64_t> lost_in;
    std::set<const Policy::CudaFault*> unlike;  ///< Those whose conditions one of its calls did not meet.
    Result report;  ///< What the case's result would be, if this were all that is wrong.
  };

  void add_checked(const CallKind& kind);
  /// It is counted with a kind of fewer factors, if such calls have been refused too.
  void add_refused(const CallKind& kind, const std::string& reason);

  /// The finding of this sort that fewer or the same factors trigger. Null when there is none.
  Entry* find(const FindingKey& key);
  /// Whether a call of this kind would meet a finding of any sort again.
  bool explains(CallKind kind) const;
  /// A finding that cost a worker, and that a call of this kind would only meet again.
  Entry* find_loss(const CallKind& kind);
  Entry& add(FindingKey key);
  /// Counts a wrong call for the finding.
  void add_wrong(Entry& entry, const CallKind& kind);

  size_t findings() const { return entries_.size(); }
  /// A failure with all its findings. There must be some. Those that match `cuda_fails` come last.
  Result failure(const std::vector<Policy::CudaFault>& cuda_fails);
  /// "3 calls refused (transposed): ...". Empty when none was.
  std::string describe_refusals() const;

  Counts checked;
  Counts refused;
  std::string first_refusal;

 private:
  void merge_into_common_findings();

  std::list<Entry> entries_;
  std::map<std::string, int64_t> wrong_samples_;  ///< By what was wrong.
};

}  // namespace conform
