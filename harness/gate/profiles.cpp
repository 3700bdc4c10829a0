#include "harness/gate/profiles.h"

#include <algorithm>
#include <unordered_map>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/areas.h"
#include "harness/results/findings.h"

namespace conform {
namespace {

/// The first result of each kind among a requirement's cases.
struct FirstResults {
  const Result* spoiler = nullptr;
  const Result* absent_operator = nullptr;
  const Result* unfinished = nullptr;
  bool passed = false;
};

using Capabilities = std::unordered_map<std::string_view, std::string_view>;

void keep_first(const Result*& slot, const Result& result) {
  if (slot == nullptr) {
    slot = &result;
  }
}

void note(const Result& result, const Capabilities& capability_of, bool is_optional, FirstResults& first) {
  // Of an optional feature, only its own failures count. What blocks it has a requirement of its own.
  if (is_optional && (result.outcome == Outcome::unsupported || result.outcome == Outcome::blocked)) {
    return;
  }
  if ((result.outcome == Outcome::pass && !result.waived) || result.cuda_fails_too) {
    first.passed = true;
  } else if (result.outcome == Outcome::error || result.outcome == Outcome::not_run) {
    keep_first(first.unfinished, result);
  } else if (result.outcome == Outcome::unsupported && !capability_of.contains(result.id)) {
    // Whether a profile wants an absent capability is for the requirement of its check to say.
    if (!capability_of.contains(result.cause)) {
      keep_first(first.absent_operator, result);
    }
  } else if (result.outcome != Outcome::skipped || !is_excused(result)) {
    keep_first(first.spoiler, result);
  }
}

std::string describe(const Result& result, const Capabilities& capability_of) {
  switch (result.outcome) {
    case Outcome::pass:
      return result.id + " passed only under a looser tolerance";
    case Outcome::unsupported:
      return "the capability " + std::string(capability_of.at(result.id)) + " is absent";
    case Outcome::blocked:
      return result.id + " is blocked by " + result.cause;
    case Outcome::skipped:
      return result.id + " was skipped: " + one_line(result.message);
    default:
      return result.id + " failed";
  }
}

/// The profile whose programs make calls of this kind as a matter of course.
std::optional<Profile> profile_that_needs(const std::string& kind) {
  static const CallKind ordinary = {"broadcast", "channels_last", "gapped",   "longer",
                                    "offset",    "padded_rows",   "permuted", "transposed"};
  std::optional<Profile> profile = Profile::inference;
  for (const std::string& factor : kind_named(kind)) {
    if (factor == "gradients" || factor.starts_with("upstream=")) {
      profile = Profile::training;
    } else if (!ordinary.contains(factor)) {
      return std::nullopt;
    }
  }
  return profile;
}

/// A profile names operators and models. Their faults are counted with their requirements.
void add_unmet_need(const Result& result, std::vector<UnmetRequirement>& unmet) {
  const std::optional<Profile> required = result.op.required_for;
  if (required && result.outcome == Outcome::unsupported) {
    const std::string subject = result.op.workload.empty()
                                    ? result.op.name + " is unsupported: "
                                    : "the model " + result.op.workload.front().name + " cannot run: ";
    unmet.push_back({*required, subject + one_line(result.message)});
  } else if (required && (result.outcome == Outcome::pass || result.cuda_fails_too)) {
    std::map<Profile, Counts> refused;
    for (const auto& [kind, count] : result.op.refused) {
      if (const std::optional<Profile> profile = profile_that_needs(kind)) {
        refused[std::max(*profile, *required)][kind] = count;
      }
    }
    for (const auto& [profile, kinds] : refused) {
      unmet.push_back({profile, result.op.name + " refuses ordinary calls: " + describe_kinds(kinds)});
    }
  }
}

std::string partial_because(const Selection& selection) {
  std::vector<std::string> flags;
  if (selection.depth == Depth::quick) {
    flags.emplace_back("--depth quick");
  }
  if (!selection.only.empty()) {
    flags.emplace_back("--only");
  }
  if (!selection.skip.empty()) {
    flags.emplace_back("--skip");
  }
  if (selection.shard) {
    flags.emplace_back("--shard");
  }
  if (selection.budget > 0) {
    flags.emplace_back("--budget");
  }
  return join(flags, ", ");
}

}  // namespace

bool is_excused(const Result& result) {
  if (result.skip == SkipKind::opt_in) {
    return result.opt_in == "large" || result.opt_in == "oom";
  }
  return result.skip == SkipKind::torch_version || result.skip == SkipKind::inconclusive ||
         result.skip == SkipKind::not_applicable;
}

bool refuses_what_profile_needs(const Result& result, Profile profile) {
  std::vector<UnmetRequirement> unmet;
  add_unmet_need(result, unmet);
  return result.outcome != Outcome::unsupported &&
         std::ranges::any_of(unmet, [&](const UnmetRequirement& entry) { return entry.profile <= profile; });
}

std::vector<UnmetRequirement> unmet_requirements(const Run& run) {
  const Capabilities capability_of = run.capabilities_by_case();
  std::unordered_map<std::string_view, FirstResults> by_slug;
  for (const Result& result : run.results) {
    if (result.area != kEnvironmentArea) {
      const Requirement* requirement = run.requirement_of(result);
      note(result, capability_of, requirement != nullptr && requirement->optional,
           by_slug[result.requirement]);
    }
  }
  std::vector<const Requirement*> musts;
  for (const auto& [slug, requirement] : run.requirements) {
    if (requirement.level == Level::must && requirement.area != kEnvironmentArea) {
      musts.push_back(&requirement);
    }
  }
  std::ranges::stable_sort(musts, area_before, &Requirement::area);
  std::vector<UnmetRequirement> unmet;
  for (const Requirement* requirement : musts) {
    const auto found = by_slug.find(requirement->slug);
    if (found == by_slug.end()) {
      unmet.push_back({requirement->profile, requirement->slug + " has no case at this depth"});
      continue;
    }
    const FirstResults& first = found->second;
    if (first.spoiler != nullptr) {
      unmet.push_back({requirement->profile, describe(*first.spoiler, capability_of)});
    } else if (first.unfinished != nullptr) {
      unmet.push_back({requirement->profile, first.unfinished->id + " has no result", true});
    } else if (first.absent_operator != nullptr && !first.passed) {
      unmet.push_back({requirement->profile, first.absent_operator->id + " is unsupported"});
    }
  }
  for (const Result& result : run.results) {
    add_unmet_need(result, unmet);
  }
  return unmet;
}

ProfileGap profile_gap(const Run& run, Profile profile, const std::vector<UnmetRequirement>& unmet) {
  if (run.ending == Ending::load_failed) {
    return {"the backend did not load", true};
  }
  if (run.selection.partial()) {
    return {"a partial run (" + partial_because(run.selection) + ") meets no profile"};
  }
  size_t count = 0;
  const UnmetRequirement* example = nullptr;
  for (const UnmetRequirement& entry : unmet) {
    if (entry.profile <= profile) {
      ++count;
      if (example == nullptr || (example->undecided && !entry.undecided)) {
        example = &entry;
      }
    }
  }
  if (run.ending != Ending::finished && (example == nullptr || example->undecided)) {
    return {"the run did not finish", true};
  }
  if (example != nullptr) {
    return {
        counted(count, "requirement") + " unmet" + (count == 1 ? ": " : "; the first: ") + example->reason,
        example->undecided};
  }
  const bool shown = std::any_of(run.results.begin(), run.results.end(), [](const Result& result) {
    return result.outcome == Outcome::pass && result.area != kEnvironmentArea && result.id != kCleanExitCase;
  });
  return shown ? ProfileGap() : ProfileGap{"no case passed", true};
}

}  // namespace conform
