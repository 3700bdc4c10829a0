#include "harness/operators/search/covering.h"

#include <algorithm>
#include <tuple>

namespace conform {
namespace {

constexpr uint64_t kBitsOfLevel = 20;

uint64_t joined(uint64_t left, uint64_t right) { return (left << kBitsOfLevel) | right; }

}  // namespace

uint64_t Covering::id_of(const std::string& factor, const std::string& level) {
  const uint64_t id = ids_.try_emplace(factor + "=" + level, ids_.size()).first->second;
  untried_.resize(ids_.size());
  uses_.resize(ids_.size());
  return id;
}

int64_t Covering::gain_of(uint64_t level) {
  int64_t gain = 0;
  for (size_t index = 0; index < row_.size(); ++index) {
    const auto [entry, is_new] = pairs_.try_emplace(joined(row_[index], level));
    untried_[level] += is_new ? 1 : 0;
    untried_[row_[index]] += is_new ? 1 : 0;
    const Pair& pair = entry->second;
    gain += pair.is_covered ? 0 : pair.tries == 0 ? 64 : pair.tries == 1 ? 16 : 0;
    for (size_t other = 0; triples_ && other < index; ++other) {
      gain += triples_tried_.contains(joined(joined(row_[other], row_[index]), level)) ? 0 : 1;
    }
  }
  return gain;
}

size_t Covering::choose(const std::string& factor, const std::vector<std::string>& levels) {
  if (levels.size() < 2) {
    return 0;
  }
  std::vector<std::tuple<int64_t, int64_t, uint64_t, size_t>> scores;
  for (size_t index = 0; index < levels.size(); ++index) {
    const uint64_t level = id_of(factor, levels[index]);
    // What it can still meet later in the row counts too.
    const int64_t gain = gain_of(level) + (uses_[level] == 0 ? 1024 : 0);
    scores.emplace_back(gain + (4 * untried_[level]), -uses_[level] / 4, random_(), index);
  }
  const size_t best = std::get<3>(std::ranges::max(scores));
  row_.push_back(id_of(factor, levels[best]));
  return best;
}

void Covering::end_row(bool has_run) {
  for (size_t last = 0; last < row_.size(); ++last) {
    ++uses_[row_[last]];
    for (size_t index = 0; index < last; ++index) {
      Pair& pair = pairs_.at(joined(row_[index], row_[last]));
      if (pair.tries++ == 0) {
        --untried_[row_[index]];
        --untried_[row_[last]];
      }
      covered_ += has_run && !pair.is_covered ? 1 : 0;
      pair.is_covered = pair.is_covered || has_run;
      for (size_t other = 0; triples_ && other < index; ++other) {
        ++triples_tried_[joined(joined(row_[other], row_[index]), row_[last])];
      }
    }
  }
  row_.clear();
}

}  // namespace conform
