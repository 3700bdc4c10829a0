#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/catalog/catalog.h"
#include "harness/catalog/patterns.h"
#include "harness/catalog/selection.h"

namespace conform {

struct PlannedCase {
  const Case* definition = nullptr;  ///< Points into the catalog, which must outlive the plan.
  bool prerequisite = false;
  size_t position = 0;  ///< In the plan of all shards.
};

/// The cases of one run, fixed before it starts. Each comes after those that it needs or uses;
/// within that, capability checks come first and cases with a worker of their own last.
using Plan = std::vector<PlannedCase>;

/// `only` pulls in needs, even skipped ones, and reaches cases of any depth when it has no wildcard
/// and is not an area. The clean-exit case comes last.
/// Opt-in cases are planned whether or not they were asked for, so that the report lists them;
/// the needs of those that were not are left out.
/// Throws InputError when no case is left, or for a pattern that matches nothing, unless it is of `skip` and
/// may mean recorded calls that are not loaded.
Plan make_plan(const Catalog& catalog, const Selection& selection);

/// The part of a plan that the selection's shard runs, if it has one: the cases whose hash falls to it, and
/// their needs.
Plan shard_of(const Catalog& catalog, const Selection& selection, Plan whole);

/// Changes with the cases and their parameters, and is the same on any machine.
std::string fingerprint_of(const Plan& plan);

}  // namespace conform
