#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "harness/gate/baseline.h"

namespace conform::testing {

using Catch::Matchers::ContainsSubstring;
using Words = std::vector<std::string>;

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  void write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path path_;
};

/// The message of the InputError that `action` throws, or "no error".
std::string input_error(const std::function<void()>& action);

/// A case with the requirement `rule` and the probe `probe`. `more` is further members, as JSON.
std::string declare(const std::string& id, const std::string& more = "");

/// A case file that defines `rule`.
std::string case_file(const Words& cases);

/// Loads that file, with a `probes.py` beside it that defines `check`.
Catalog catalog_of(const Words& cases);

/// Adds a result, and a requirement of its own named "about-" and the id without its matrix.
Result& add_result(Run& run, const std::string& id, Outcome outcome, Level level = Level::must,
                   Profile profile = Profile::core);

Run judged(Run run);

/// Operator cases and a family of contract cases, with no needs.
Catalog operator_catalog();

/// Judged, with the baseline as its file gives it back.
Run held_against(Run run, const Baseline& baseline, const Catalog& catalog);

template <typename Items>
auto pick(const Items& items, std::mt19937& random) {
  return items[random() % items.size()];
}

/// Markup, escape sequences, quotes and broken UTF-8, in a random order.
std::string hostile_text(std::mt19937& random);

size_t occurrences(const std::string& text, const std::string& part);

}  // namespace conform::testing
