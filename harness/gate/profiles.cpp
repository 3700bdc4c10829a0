#include "harness/gate/profiles.h"

#include <algorithm>
#include <unordered_map>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/areas.h"

namespace conform {
namespace {

/// The first result of each kind among a requirement's cases.
struct Findings {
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

void note(const Result& result, const Capabilities& capability_of, Findings& findings) {
  if (result.outcome == Outcome::pass && !result.waived) {
    findings.passed = true;
  } else if (result.outcome == Outcome::error || result.outcome == Outcome::not_run) {
    keep_first(findings.unfinished, result);
  } else if (result.outcome == Outcome::unsupported && !capability_of.contains(result.id)) {
    // Whether a profile wants an absent capability is for the requirement of its check to say.
    if (!capability_of.contains(result.cause)) {
      keep_first(findings.absent_operator, result);
    }
  } else if (result.outcome != Outcome::skipped || !is_excused(result)) {
    keep_first(findings.spoiler, result);
  }
}

std::string describe(const Result& result, const Capabilities& capability_of) {
  switch (result.outcome) {
    case Outcome::pass:
      return result.id + " passed only under a looser bound";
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

std::vector<UnmetRequirement> unmet_requirements(const Run& run) {
  Capabilities capability_of;
  for (const auto& [capability, id] : run.capabilities) {
    capability_of.emplace(id, capability);
  }
  std::unordered_map<std::string_view, Findings> by_slug;
  for (const Result& result : run.results) {
    if (result.area != kEnvironmentArea) {
      note(result, capability_of, by_slug[result.requirement]);
    }
  }
  std::vector<UnmetRequirement> unmet;
  for (const auto& [slug, requirement] : run.requirements) {
    if (requirement.level != Level::must || requirement.area == kEnvironmentArea) {
      continue;
    }
    const auto found = by_slug.find(slug);
    if (found == by_slug.end()) {
      unmet.push_back({&requirement, slug + " has no case at this depth"});
      continue;
    }
    const Findings& findings = found->second;
    if (findings.spoiler != nullptr) {
      unmet.push_back({&requirement, describe(*findings.spoiler, capability_of)});
    } else if (findings.unfinished != nullptr) {
      unmet.push_back({&requirement, findings.unfinished->id + " has no result", true});
    } else if (findings.absent_operator != nullptr && !findings.passed) {
      unmet.push_back({&requirement, findings.absent_operator->id + " is unsupported"});
    }
  }
  std::stable_sort(unmet.begin(), unmet.end(), [](const auto& left, const auto& right) {
    return area_before(left.requirement->area, right.requirement->area);
  });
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
    if (entry.requirement->profile <= profile) {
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
