#include "harness/gate/baseline_review.h"

#include "harness/base/lists.h"
#include "harness/base/text.h"
#include "harness/catalog/dtype_names.h"
#include "harness/catalog/operators/sample_sets.h"

namespace conform {

BaselineReviewer::BaselineReviewer(const BaselineFile& file, const Catalog& catalog)
    : baseline_(file.baseline), opening_{.file = file.source.name(), .fingerprint = file.fingerprint} {
  for (const auto& [capability, id] : catalog.providers) {
    if (baseline_.capabilities.contains(capability)) {
      capability_of_[id] = capability;
    }
  }
  for (const JsonValue& capability : file.source.root().items_at("capabilities")) {
    if (!catalog.providers.contains(normal_dtype(capability.text()).value_or(capability.text()))) {
      capability.fail_unknown("capability", capability.text(), keys_of(catalog.providers));
    }
  }
  for (const BaselineEntry& entry : baseline_.entries) {
    index_.add(entry.pattern);
  }
  for (const auto& [id, shown] : baseline_.shown) {
    findings_.add(id, shown);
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
  find_missing_cases(file, catalog);
}

void BaselineReviewer::find_missing_cases(const BaselineFile& file, const Catalog& catalog) {
  for (const auto& [id, shown] : baseline_.shown) {
    if (catalog.find(id) != nullptr || may_mean_unloaded(catalog, id, Depth::deep)) {
      continue;
    }
    // Which ATen operators have samples, and which a bundled model calls, changes with PyTorch.
    const std::string owner = id.substr(0, id.find('.', id.find('.') + 1));
    const bool comes_from_pytorch =
        owner == "ops.aten" || id.find("=aten.") != std::string::npos ||
        (id.starts_with("workload.") && catalog.workloads.contains(owner.substr(owner.find('.') + 1)));
    if (comes_from_pytorch || !shown.has_counts) {
      not_in_catalog_.push_back(id);
    } else {
      opening_.unmatched[id] = file.shown_at.at(id).place() + ": the catalog no longer has " + in_quotes(id);
    }
  }
}

void BaselineReviewer::open(Run& run) const {
  run.baseline = opening_;
  if (!not_in_catalog_.empty()) {
    run.notes.push_back("The baseline records " + counted(not_in_catalog_.size(), "case") +
                        " that the catalog does not have, such as " + not_in_catalog_.front() + ".");
  }
  if (baseline_.settings.generator == 0) {
    run.notes.emplace_back(
        "The baseline records no findings or refused calls. Updating it with `openreg-conform baseline` "
        "would guard more.");
  }
}

void BaselineReviewer::note_settings(const CallSettings& settings, Run& run) const {
  const CallSettings& own = baseline_.settings;
  if (own.generator != 0 && own != settings) {
    run.notes.push_back(
        "The baseline counted calls at --depth " + name_of(own.depth) + " with --seed " +
        std::to_string(own.seed) + " on PyTorch " + own.torch +
        (own.generator == settings.generator ? "" : ", with another release of openreg-conform") +
        ", so kinds of call are compared with it and their numbers are not.");
  }
}

void BaselineReviewer::review(Result& result, const CallSettings& settings, Run& run) const {
  result.expected = false;
  if (is_about_pytorch(result)) {
    return;
  }
  const std::optional<size_t> number = index_.narrowest(result.id);
  const BaselineEntry* entry = number ? &baseline_.entries[*number] : nullptr;
  std::optional<BaselineChange> change = change_of(result, entry, settings, run);
  result.expected = is_fault(result.outcome) && (!change || change->change == Change::fell_back);
  if (entry != nullptr && entry->note != Note() && (change || result.expected)) {
    run.baseline->notes[result.id] = entry->note;
  }
  if (change) {
    run.baseline->changes[result.id] = std::move(*change);
  }
}

std::optional<BaselineChange> BaselineReviewer::change_of(const Result& result, const BaselineEntry* entry,
                                                          const CallSettings& settings,
                                                          const Run& run) const {
  // What fails the gate already is the one change, and not all that needs it.
  if (const auto root = run.baseline->changes.find(result.cause);
      root != run.baseline->changes.end() && fails_gate(root->second.change, run.policy)) {
    return std::nullopt;
  }
  if (const auto capability = capability_of_.find(result.id);
      capability != capability_of_.end() && result.outcome == Outcome::unsupported) {
    return BaselineChange{Change::lost,
                          "the baseline has the capability " + capability->second + ", and now it is absent"};
  }
  const auto known = baseline_.shown.find(result.id);
  Shown shown = known == baseline_.shown.end() ? Shown() : known->second;
  // The first release promised only that an operator stays supported.
  if (!shown.has_counts && (result.outcome == Outcome::blocked || result.outcome == Outcome::skipped)) {
    return std::nullopt;
  }
  if (entry != nullptr) {
    shown.fault = entry->outcome;
    shown.flaky = entry->flaky;
  }
  std::optional<BaselineChange> change = worsening(shown, baseline_.settings, result, settings, findings_);
  if (entry == nullptr || (change && change->change != Change::fell_back)) {
    return change;
  }
  if (result.outcome == Outcome::unsupported && !entry->flaky && entry->pattern == result.id) {
    return BaselineChange{Change::fixed,
                          "the baseline lists it as failing, and now it is unsupported; update the baseline"};
  }
  if (result.outcome == Outcome::pass && outdates(result, *entry, settings.depth)) {
    return BaselineChange{Change::fixed,
                          "it passes, and the baseline lists it" +
                              (entry->pattern == result.id ? "" : " under " + in_quotes(entry->pattern)) +
                              "; update the baseline"};
  }
  return change;
}

}  // namespace conform
