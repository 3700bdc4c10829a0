#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/base/json_shape.h"
#include "harness/catalog/catalog.h"

namespace conform {

inline constexpr int kCaseFormat = 1;

/// One entry of a file's "cases", before the names in it are resolved.
struct Declaration {
  JsonValue source;
  std::string id;  ///< Without the matrix.
  std::vector<std::string> matrix_keys;
  std::vector<Case> cases;  ///< Never empty. Their needs and uses are not filled in.
};

/// The probes that cases may name.
class KnownProbes {
 public:
  explicit KnownProbes(std::set<std::string> native) : native_(std::move(native)) {}

  ProbeName native(const JsonValue& name) const;
  /// `file.function`, in `folder`. The file is read, never run.
  ProbeName python(const JsonValue& name, const std::filesystem::path& folder);

 private:
  std::set<std::string> native_;
  std::map<std::filesystem::path, std::set<std::string>> python_functions_;
};

/// The functions below take parts of a file that has this shape.
Shape case_file_shape();

/// The requirement has no area yet.
Requirement read_requirement(const JsonValue& source);

/// `folder` is the absolute one of the JSON file.
Declaration read_declaration(const JsonValue& source, const std::filesystem::path& folder,
                             KnownProbes& probes);

}  // namespace conform
