#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/base/json_shape.h"
#include "harness/results/run.h"

/// What a backend is known to do, kept in the vendor's repository. docs/ci.md describes the file.
namespace conform {

inline constexpr int kBaselineFormat = 1;

struct BaselineEntry {
  std::string pattern;
  Outcome outcome = Outcome::fail;  ///< The worst that is expected.
  bool flaky = false;               ///< Its cases may also pass.
  /// Of the run that saw it. An operator case makes more calls at a greater depth, and may pass at a lesser.
  Depth depth = Depth::quick;
  Note note;

  bool operator==(const BaselineEntry&) const = default;
};

struct Baseline {
  Depth depth = Depth::quick;  ///< That of the entries which state none.
  std::vector<BaselineEntry> entries;
  std::set<std::string> capabilities;      ///< Those that are present.
  std::map<std::string, Route> operators;  ///< The ids of the operator cases that are supported.

  bool operator==(const Baseline&) const = default;
};

Shape baseline_shape();

/// A baseline with the file that it came from, which can name the place of an entry.
struct BaselineFile {
  /// Throws InputError.
  explicit BaselineFile(JsonFile source);

  JsonFile source;
  Baseline baseline;
  std::vector<JsonValue> places;  ///< Of each entry's pattern.
  std::string fingerprint;        ///< Of what it says, however that is written.
};

/// Sorted, with one pattern or operator on each line.
std::string serialize_baseline(const Baseline& baseline);

/// Whether `found` is a graver fault than `known`. To lose the worker is graver than a wrong result.
bool is_worse(Outcome found, Outcome known);

/// How many calls the run's operator cases made: a run with no recorded calls is as a quick one.
Depth operator_depth(const Run& run);

/// Whether the pass of a case that the entry selects shows that the entry is out of date.
bool outdates(const Result& passed, const BaselineEntry& entry, Depth depth);

/// Whether the result shows that the backend has a kernel for its operator.
bool shows_support(const Result& result);

}  // namespace conform
