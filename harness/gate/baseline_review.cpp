#include "harness/gate/baseline_review.h"

#include "harness/base/text.h"
#include "harness/catalog/dtype_names.h"
#include "harness/catalog/operators/sample_sets.h"

namespace conform {

BaselineReviewer::BaselineReviewer(const BaselineFile& file, const Catalog& catalog, Depth depth)
    : baseline_(file.baseline),
      operator_depth_(catalog.find(kRecordedCallsCase) == nullptr ? depth : Depth::quick),
      opening_{.file = file.source.name(), .fingerprint = file.fingerprint} {
  std::vector<std::string> known;
  for (const auto& [capability, id] : catalog.providers) {
    known.push_back(capability);
    if (baseline_.capabilities.contains(capability)) {
      capability_of_[id] = capability;
    }
  }
  for (const JsonValue& capability : file.source.root().items_at("capabilities")) {
    if (!catalog.providers.contains(normal_dtype(capability.text()).value_or(capability.text()))) {
      capability.fail_unknown("capability", capability.text(), known);
    }
  }
  for (const BaselineEntry& entry : baseline_.entries) {
    index_.add(entry.pattern);
  }
  // Each suggestion costs a scan of the catalog.
  constexpr size_t most_helped = 20;
  for (const size_t number : index_.unused(catalog)) {
    const BaselineEntry& entry = baseline_.entries[number];
    if (!may_mean_unloaded(catalog, entry.pattern, std::max(entry.depth, Depth::standard))) {
      const std::string help =
          opening_.unmatched.size() < most_helped ? help_for_pattern(catalog, entry.pattern) : "";
      opening_.unmatched[entry.pattern] =
          file.places[number].place() + ": " + in_quotes(entry.pattern) + " matches no case" + help;
    }
  }
}

void BaselineReviewer::review(Result& result, BaselineReview& review) const {
  result.expected = false;
  if (result.area == kEnvironmentArea) {
    return;
  }
  const std::optional<size_t> number = index_.narrowest(result.id);
  const BaselineEntry* entry = number ? &baseline_.entries[*number] : nullptr;
  result.expected = entry != nullptr && is_fault(result.outcome) && !is_worse(result.outcome, entry->outcome);
  std::optional<BaselineChange> change = change_of(result, entry, review);
  if (entry != nullptr && entry->note != Note() && (change || result.expected)) {
    review.notes[result.id] = entry->note;
  }
  if (change) {
    review.changes[result.id] = std::move(*change);
  }
}

std::optional<BaselineChange> BaselineReviewer::change_of(const Result& result, const BaselineEntry* entry,
                                                          const BaselineReview& review) const {
  if (is_fault(result.outcome) && !result.expected) {
    return entry == nullptr ? BaselineChange{Change::new_failure, "the baseline does not list it"}
                            : BaselineChange{Change::worse, "the baseline expects a failure, not a " +
                                                                name_of(result.outcome)};
  }
  const auto supported = baseline_.operators.find(result.id);
  // Where a capability is lost, it is the one change, and not all that needs it.
  if (result.outcome == Outcome::unsupported && !review.changes.contains(result.cause)) {
    if (const auto capability = capability_of_.find(result.id); capability != capability_of_.end()) {
      return BaselineChange{
          Change::lost, "the baseline has the capability " + capability->second + ", and now it is absent"};
    }
    if (supported != baseline_.operators.end()) {
      return BaselineChange{Change::lost, "the baseline has this operator, and now it is unsupported"};
    }
    if (entry != nullptr && !entry->flaky && entry->pattern == result.id) {
      return BaselineChange{
          Change::fixed, "the baseline lists it as failing, and now it is unsupported; update the baseline"};
    }
  }
  if (result.outcome == Outcome::pass && entry != nullptr && outdates(result, *entry, operator_depth_)) {
    return BaselineChange{Change::fixed,
                          "it passes, and the baseline lists it" +
                              (entry->pattern == result.id ? "" : " under " + in_quotes(entry->pattern)) +
                              "; update the baseline"};
  }
  if (supported != baseline_.operators.end() && result.op.route == Route::fallback &&
      (supported->second == Route::native || supported->second == Route::composite)) {
    return BaselineChange{Change::fell_back, "its route was " + name_of(supported->second) +
                                                 ", and now it falls back to the CPU"};
  }
  return std::nullopt;
}

}  // namespace conform
