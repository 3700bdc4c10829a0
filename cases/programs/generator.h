#pragma once

#include <set>

#include "cases/programs/step.h"

namespace conform::programs {

/// What the programs of a case are drawn from.
struct Choices {
  /// Each as often as it is listed.
  std::vector<Action> actions;
  std::vector<View> views;
  std::vector<Place> places;
  std::vector<at::ScalarType> dtypes;
  /// The ways in which a step may be put after earlier work.
  std::set<Action> waits;
  bool non_blocking = false;
  /// Otherwise each program has only some of the kinds of step.
  bool mixes_all = false;
  int64_t longest_chain = 1;
};

/// A legal program of about `length` steps, and then a check of every tensor. It waits only where a step
/// needs it, so that each wait that does not work can show.
Program random_program(const Choices& choices, int length, uint64_t seed);

}  // namespace conform::programs
