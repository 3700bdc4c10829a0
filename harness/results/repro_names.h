#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/results/result.h"

namespace conform {

inline constexpr const char* kReproFolder = "repro";
/// The extension of the file beside a script that has a user's values.
inline constexpr const char* kScriptData = ".data";

/// Names the scripts of one run, so that they are safe in a shell and differ even where case does not count.
class ReproNames {
 public:
  /// Sets `op.repro` from the id, or clears it when there is no script.
  void assign(Result& result);
  /// Names those of a whole run afresh.
  static void assign_all(std::vector<Result>& results);

 private:
  std::string take(const std::string& id);

  std::set<std::string> taken_;
};

}  // namespace conform
