#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

namespace conform {

/// Builds the rows of a covering array greedily, one factor at a time, so that the levels of a factor may
/// depend on those chosen before it.
class Covering {
 public:
  /// With `triples`, it goes on to those once the pairs are covered.
  Covering(uint64_t seed, bool triples) : random_(seed), triples_(triples) {}

  /// The position of the level that adds most to the row so far.
  size_t choose(const std::string& factor, const std::vector<std::string>& levels);
  /// A row that did not run covers nothing, and its pairs get one more try.
  void end_row(bool has_run);

  /// Of the pairs that `choose` was offered.
  int64_t possible() const { return std::ssize(pairs_); }
  int64_t covered() const { return covered_; }

 private:
  struct Pair {
    int tries = 0;
    bool is_covered = false;
  };

  uint64_t id_of(const std::string& factor, const std::string& level);
  int64_t gain_of(uint64_t level);

  std::mt19937_64 random_;
  bool triples_;
  std::unordered_map<std::string, uint64_t> ids_;
  std::unordered_map<uint64_t, Pair> pairs_;
  std::unordered_map<uint64_t, int> triples_tried_;
  std::vector<int64_t> untried_;  ///< By level: its pairs that no row has had.
  std::vector<int64_t> uses_;
  std::vector<uint64_t> row_;
  int64_t covered_ = 0;
};

}  // namespace conform
