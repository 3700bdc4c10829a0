#pragma once

#include <set>
#include <string>

#include "harness/catalog/patterns.h"
#include "harness/gate/baseline.h"

namespace conform {

/// Holds the results of a run against a baseline, one by one as they come.
class BaselineReviewer {
 public:
  /// The file must outlive it. Throws InputError for a capability that the catalog does not know.
  BaselineReviewer(const BaselineFile& file, const Catalog& catalog);

  /// Gives the run what is known before any case has run.
  void open(Run& run) const;
  /// Notes where the run's calls are not those that the baseline counted. Its host must be known.
  void note_settings(const CallSettings& settings, Run& run) const;

  /// Sets `expected`, and notes how the result departs from the baseline.
  void review(Result& result, const CallSettings& settings, Run& run) const;

 private:
  void find_missing_cases(const BaselineFile& file, const Catalog& catalog);
  std::optional<BaselineChange> change_of(const Result& result, const BaselineEntry* entry,
                                          const CallSettings& settings, const Run& run) const;

  const Baseline& baseline_;
  PatternIndex index_;
  OperatorFindings findings_;
  /// By the id of its check, for those that were present.
  std::map<std::string, std::string> capability_of_;
  BaselineReview opening_;
  std::vector<std::string> not_in_catalog_;  ///< Shown cases whose absence does not fail the gate.
};

}  // namespace conform
