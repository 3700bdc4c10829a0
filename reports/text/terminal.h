#pragma once

#include <string>

#include "harness/gate/run_diff.h"

namespace conform {

/// The text that a run prints. All of it is printable and ends in a newline; `colour` adds ANSI styles.
struct TerminalText {
  bool colour = false;

  /// A fault or error as a block: rule, step, expected, found, advice and rerun.
  std::string failure(const Run& run, const Result& result) const;
  /// One line, for a failure whose group has been shown.
  std::string brief_failure(const Run& run, const Result& result) const;
  std::string load_failure(const LoadFailure& failure) const;
  /// Counts by area and route, the causes that block most, the groups, flaky cases, the profiles and the
  /// gate.
  std::string summary(const Run& run) const;
  /// What loaded, each capability, and what is wrong.
  std::string diagnosis(const Run& run) const;
  std::string comparison(const RunDiff& comparison) const;
  /// One requirement in full, with its cases.
  std::string explanation(const Catalog& catalog, const Requirement& requirement) const;
};

}  // namespace conform
