#include "harness/operators/call_log.h"

#include <algorithm>

#include "harness/base/text.h"

namespace conform {
namespace {

// They all go to the supervisor in one answer.
constexpr size_t kLongestFurtherScript = 200'000;

std::string counted_as(const CallKind& kind) { return kind.size() > 2 ? kCombinedKind : name_of_kind(kind); }

}  // namespace

void CallLog::add_checked(const CallKind& kind) { ++checked[counted_as(kind)]; }

void CallLog::add_refused(const CallKind& kind, const std::string& reason) {
  first_refusal = refused.empty() ? reason : first_refusal;
  const auto simpler = std::ranges::find_if(refused, [&](const auto& entry) {
    return entry.first != kSampleKind && std::ranges::includes(kind, kind_named(entry.first));
  });
  ++refused[simpler == refused.end() ? counted_as(kind) : simpler->first];
}

CallLog::Entry* CallLog::find(const FindingKey& key) {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.key.what == key.what && std::ranges::includes(key.trigger, entry.key.trigger);
  });
  return found == entries_.end() ? nullptr : &*found;
}

bool CallLog::explains(CallKind kind) const {
  kind.insert(kSampleKind);
  return std::ranges::any_of(
      entries_, [&](const Entry& entry) { return std::ranges::includes(kind, entry.key.trigger); });
}

CallLog::Entry* CallLog::find_loss(const CallKind& kind) {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.lost_in && std::ranges::includes(kind, entry.key.trigger);
  });
  return found == entries_.end() ? nullptr : &*found;
}

CallLog::Entry& CallLog::add(FindingKey key) { return entries_.emplace_back(Entry{std::move(key)}); }

void CallLog::add_wrong(Entry& entry, const CallKind& kind) {
  add_checked(kind);
  ++entry.calls;
  wrong_samples_[entry.key.what] += kind.empty() ? 1 : 0;
}

/// When most samples are wrong, nothing is needed to trigger the fault, and the variants add nothing to that.
void CallLog::merge_into_common_findings() {
  const int64_t samples = checked.contains(kSampleKind) ? checked.at(kSampleKind) : 0;
  for (Entry& entry : entries_) {
    if (entry.key.trigger.contains(kSampleKind) && 2 * wrong_samples_[entry.key.what] > samples) {
      entry.key.trigger.clear();
      entries_.remove_if([&](const Entry& other) {
        const bool is_covered = &other != &entry && other.key.what == entry.key.what && !other.lost_in &&
                                !other.key.trigger.contains(kEarlierCallKind);
        if (is_covered) {
          entry.calls += other.calls;
          entry.unlike.insert(other.unlike.begin(), other.unlike.end());
        }
        return is_covered;
      });
    }
  }
}

Result CallLog::failure(const std::vector<Policy::CudaFault>& cuda_fails) {
  merge_into_common_findings();
  const auto is_cudas_too = [&](const Entry& entry) {
    // A crash or a hang is excused only by a key that names it.
    const bool needs_name = entry.lost_in && entry.key.what != name_of(Check::exception);
    return std::ranges::any_of(cuda_fails, [&](const Policy::CudaFault& fault) {
      return glob_matches(fault.key, entry.key.text()) && !entry.unlike.contains(&fault) &&
             (!needs_name || fault.key.starts_with(entry.key.what));
    });
  };
  // State that a call leaves behind spoils other calls too, and only its own script shows it. An error
  // shows itself, and must not hide a wrong result.
  const auto gravity = [&](const Entry& entry) {
    return std::tuple(!is_cudas_too(entry), entry.key.what == name_of(Outcome::timeout),
                      entry.key.what == name_of(Outcome::crash), entry.lost_in.has_value(),
                      entry.key.trigger.contains(kEarlierCallKind),
                      entry.key.what != name_of(Check::exception));
  };
  for (Entry& entry : entries_) {
    entry.report.message += is_cudas_too(entry) ? kCudaDoesThisToo : "";
  }
  entries_.sort([&](const Entry& left, const Entry& right) { return gravity(left) > gravity(right); });
  Result result = entries_.front().report;
  result.outcome = Outcome::fail;
  result.cuda_fails_too = is_cudas_too(entries_.front());
  for (Entry& entry : entries_) {
    const bool has_script =
        !result.findings.empty() && entry.report.op.script.size() <= kLongestFurtherScript;
    result.findings.push_back({.key = entry.key.text(),
                               .message = std::move(entry.report.message),
                               .calls = entry.calls,
                               .script = has_script ? std::move(entry.report.op.script) : "",
                               .lost_in = entry.lost_in});
  }
  return result;
}

std::string CallLog::describe_refusals() const {
  return refused.empty() ? ""
                         : counted(total(refused), "call") + " refused (" + describe_kinds(refused) +
                               "): " + first_refusal;
}

}  // namespace conform
