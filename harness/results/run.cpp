#include "harness/results/run.h"

namespace conform {

Level Run::level_of(const Result& result) const {
  const auto found = requirements.find(result.requirement);
  return found == requirements.end() ? Level::must : found->second.level;
}

const BaselineChange* Run::change_of(const Result& result) const {
  if (!baseline) {
    return nullptr;
  }
  const auto found = baseline->changes.find(result.id);
  return found == baseline->changes.end() ? nullptr : &found->second;
}

}  // namespace conform
