#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/base/json_shape.h"
#include "harness/gate/ratchet.h"

/// What a backend is known to do, kept in the vendor's repository. docs/reference/baseline.md describes the
/// file.
namespace conform {

inline constexpr int kBaselineFormat = 1;

struct BaselineEntry {
  std::string pattern;
  Outcome outcome = Outcome::fail;  ///< The worst that is expected.
  bool flaky = false;               ///< Its cases may also pass.
  /// Of the run that saw it. An operator case makes more calls at a greater depth, and may pass at a lesser.
  Depth depth = Depth::quick;
  Note note;

  /// That of an entry which states none.
  static Outcome usual_outcome(bool flaky) { return flaky ? Outcome::crash : Outcome::fail; }

  bool operator==(const BaselineEntry&) const = default;
};

struct Baseline {
  Depth depth = Depth::quick;  ///< That of the entries which state none.
  std::vector<BaselineEntry> entries;
  std::set<std::string> capabilities;  ///< Those that are present.
  CallSettings settings;               ///< Of the run whose counts it has. The first release wrote none.
  /// By case. Whether one fails, and how badly, is for the entries to say.
  std::map<std::string, Shown> shown;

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
  std::map<std::string, JsonValue> shown_at;
  std::string fingerprint;  ///< Of what it says, however that is written.
};

/// Sorted, with one pattern or operator on each line.
std::string serialize_baseline(const Baseline& baseline);

/// Whether the pass of a case that the entry selects shows that the entry is out of date.
bool outdates(const Result& passed, const BaselineEntry& entry, Depth depth);

/// Whether the case is an operator's in one dtype. The file lists those by operator, with their routes.
bool is_listed_by_operator(const std::string& id);

}  // namespace conform
