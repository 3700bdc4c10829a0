#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/results/result.h"

namespace conform {

/// Without the overload and the mark of the in-place form: `addmm` runs the kernel of `addmm.out`.
std::string family_of(const std::string& name);

/// Sorts the failures of operator cases by their likely cause. All overloads of a name count as one operator.
///
/// A failure belongs with another operator that its call went through and that fails in the same sort of way,
/// or else with its own. Operators that fail alike are one group when they are many.
class FailureGroups {
 public:
  static constexpr size_t kMany = 5;

  /// Notes one more failure, and names its group from those seen so far.
  std::string add(const Result& failure);

  /// Sets the group of each failure of an operator case, knowing them all.
  static void assign(std::vector<Result>& results);

 private:
  /// One of the ways in which an operator fails.
  struct Way {
    std::string family;
    std::string sort;
    Check check = Check::none;
    std::string symptom;
    std::string condition;  ///< A wider symptom, or empty.
    /// Of a kernel that is wrong under no such condition: the dtype of its case.
    std::string dtype;

    auto operator<=>(const Way&) const = default;
  };
  struct Failed {
    std::set<Way> ways;
    std::set<std::string> through;
  };

  static Way way_of(const Result& failure);
  void note_operator(const Result& failure);
  void note_symptom(const Result& failure);
  Way cause_of(const Result& failure) const;
  std::vector<std::string> symptoms_of(const Way& way) const;
  /// The one that most operators share, if they are many.
  std::optional<std::string> common_symptom(const Way& way) const;
  std::string group_of(const Result& failure) const;

  std::map<std::string, Failed> failed_;
  std::map<std::string, std::set<std::string>> operators_by_symptom_;
};

/// Whether it is a fault in an operator case.
bool is_operator_failure(const Result& result);

/// Whether the group is of operators that do not resize an empty out=.
bool is_about_empty_out(const std::string& group);

/// Whether the id is that of an operator's error inputs.
bool has_invalid_inputs(const std::string& id);

}  // namespace conform
