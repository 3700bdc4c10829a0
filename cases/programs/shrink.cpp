#include "cases/programs/shrink.h"

#include "cases/programs/model.h"

namespace conform::programs {
namespace {

constexpr int kMostShrinkingRuns = 600;

/// Keeps the shortest program that has failed in the way of the first.
class Shrinker {
 public:
  Shrinker(Runner& runner, FailingProgram failing)
      : runner_(runner), program_(std::move(failing.program)), failure_(std::move(failing.failure)) {
    program_.resize(failure_.step + 1);
  }

  FailingProgram shrink() {
    for (size_t before = 0; before != program_.size();) {
      before = program_.size();
      for (size_t width = (program_.size() + 1) / 2; width > 0; width /= 2) {
        drop_steps(width);
      }
    }
    for (size_t index = 0; index < program_.size(); ++index) {
      shorten_chain(index);
    }
    return {program_, failure_};
  }

 private:
  bool keep_if_it_fails(const Program& candidate) {
    if (++runs_ > kMostShrinkingRuns) {
      return false;
    }
    Program legal = legal_part_of(candidate);
    const std::optional<Failure> failure = runner_.run(legal);
    if (!failure || failure->has_raised != failure_.has_raised || failure->missing_operator) {
      return false;
    }
    legal.resize(failure->step + 1);
    program_ = std::move(legal);
    failure_ = *failure;
    return true;
  }

  void drop_steps(size_t width) {
    for (size_t first = 0; first + width < program_.size();) {
      Program candidate = program_;
      const auto begin = candidate.begin() + static_cast<std::ptrdiff_t>(first);
      candidate.erase(begin, begin + static_cast<std::ptrdiff_t>(width));
      first += keep_if_it_fails(candidate) ? 0 : width;
    }
  }

  /// Bisects, so that the count in the script is the least that fails.
  void shorten_chain(size_t index) {
    const auto is_chain = [&] {
      return index < program_.size() &&
             (program_[index].action == Action::add || program_[index].action == Action::chain);
    };
    for (int64_t right = 0; is_chain() && right + 1 < program_[index].value;) {
      Program candidate = program_;
      const int64_t middle = candidate[index].value = (right + program_[index].value) / 2;
      right = keep_if_it_fails(candidate) ? right : middle;
    }
  }

  Runner& runner_;
  Program program_;
  Failure failure_;
  int runs_ = 0;
};

}  // namespace

FailingProgram shrunk(Runner& runner, FailingProgram failing) {
  return Shrinker(runner, std::move(failing)).shrink();
}

}  // namespace conform::programs
