#include "harness/results/run.h"

#include "harness/base/text.h"

namespace conform {

const Requirement* Run::requirement_of(const Result& result) const {
  const auto found = requirements.find(result.requirement);
  return found == requirements.end() ? nullptr : &found->second;
}

std::unordered_map<std::string_view, std::string_view> Run::capabilities_by_case() const {
  std::unordered_map<std::string_view, std::string_view> by_case;
  for (const auto& [capability, id] : capabilities) {
    by_case.emplace(id, capability);
  }
  return by_case;
}

Level Run::level_of(const Result& result) const {
  if (result.cuda_fails_too) {
    return Level::should;
  }
  const Requirement* requirement = requirement_of(result);
  return requirement == nullptr ? Level::must : requirement->level;
}

const BaselineChange* Run::change_of(const Result& result) const {
  if (!baseline) {
    return nullptr;
  }
  const auto found = baseline->changes.find(result.id);
  return found == baseline->changes.end() ? nullptr : &found->second;
}

std::vector<std::string> differing_flags(const FlagValues& before, const FlagValues& now) {
  FlagValues all = before;
  all.insert(now.begin(), now.end());
  std::vector<std::string> differences;
  for (const auto& entry : all) {
    const auto shown = [&](const FlagValues& flags) {
      const auto found = flags.find(entry.first);
      return found == flags.end() ? "not given" : in_quotes(found->second);
    };
    if (!before.contains(entry.first) || !now.contains(entry.first) || entry.second != now.at(entry.first)) {
      differences.push_back(entry.first + " was " + shown(before) + " and is " + shown(now));
    }
  }
  return differences;
}

}  // namespace conform
