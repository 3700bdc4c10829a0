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
  BaselineReviewer(const BaselineFile& file, const Catalog& catalog, Depth depth);

  /// What is known before any case has run.
  const BaselineReview& opening() const { return opening_; }

  /// Sets `expected`, and notes how the result departs from the baseline.
  void review(Result& result, BaselineReview& review) const;

 private:
  std::optional<BaselineChange> change_of(const Result& result, const BaselineEntry* entry,
                                          const BaselineReview& review) const;

  const Baseline& baseline_;
  Depth operator_depth_;
  PatternIndex index_;
  std::map<std::string, std::string>
      capability_of_;  ///< By the id of its check, for those that were present.
  BaselineReview opening_;
};

}  // namespace conform
