#pragma once

#include <string>
#include <vector>

#include "harness/results/run.h"

namespace conform {

/// Whether a skipped result leaves its requirement able to hold.
bool is_excused(const Result& result);

/// A `must` requirement that a run does not show to hold, or an operator or model that does not run.
struct UnmetRequirement {
  Profile profile = Profile::full;  ///< The smallest that needs it.
  std::string reason;               ///< As "copy.round_trip failed".
  bool undecided = false;           ///< Only a harness error or an early end stands in its way.
};

/// By area, then slug, and then the operators and models. `environment` has none.
std::vector<UnmetRequirement> unmet_requirements(const Run& run);

/// Why a profile is not met.
struct ProfileGap {
  std::string reason;      ///< Empty when it is met.
  bool undecided = false;  ///< It might be met by a run that finished.
};

ProfileGap profile_gap(const Run& run, Profile profile, const std::vector<UnmetRequirement>& unmet);

/// Whether the case passed, but refused calls that the profile needs.
bool refuses_what_profile_needs(const Result& result, Profile profile);

}  // namespace conform
