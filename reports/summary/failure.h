#pragma once

#include <string>
#include <vector>

#include "harness/results/run.h"

namespace conform {

/// One labelled part of a failure. The text is printable, bounded in size and not empty.
struct Field {
  enum class Kind { prose, log, command };

  std::string label;
  std::string text;
  Kind kind = Kind::prose;
};

/// What every format shows of a fault or error, in order.
std::vector<Field> failure_fields(const Run& run, const Result& result);
std::vector<Field> failure_fields(const LoadFailure& failure);

/// A requirement in full.
std::vector<Field> requirement_fields(const Requirement& requirement);

/// "FAIL", "CRASH", "TIMEOUT", "ERROR" or "UNSUPPORTED"; "FIXED" for a pass that a baseline did not expect.
std::string failure_label(const Run& run, const Result& result);

/// Why a fault leaves the gate alone, as "warning"; empty when it does not.
std::string why_tolerated(const Run& run, const Result& result);

/// The id, with a mark when the failure is tolerated or flaky.
std::string failure_title(const Run& run, const Result& result);

/// Indented lines with the labels in a column.
std::string plain_fields(const std::vector<Field>& fields);

}  // namespace conform
