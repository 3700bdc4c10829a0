#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/results/result.h"

namespace conform {

/// Tells which failures have one cause, by the evidence that docs/explanation/causes.md lists.
class CauseFinder {
 public:
  enum class Kind {
    allocator,
    missing_kernel,
    copy,
    error,
    refusal,
    crash,
    kernel,
    operators,
    second_device,
    requirement
  };
  struct Key {
    Kind kind = Kind::requirement;
    std::string name;

    auto operator<=>(const Key&) const = default;
  };

  /// Its `op.group` must be set.
  void note(const Result& failure);
  /// From the failures noted so far.
  Key key_of(const Result& failure) const;
  /// The kinds of copy that a cause of that kind is about.
  std::vector<std::string> copies_of(const Key& key) const;

 private:
  std::optional<Key> copy_key(const Result& failure) const;
  std::optional<Key> kernel_key(const Result& failure) const;
  std::optional<Key> shared_error_key(const Result& failure) const;
  bool is_about_second_device(const Result& failure) const;

  std::set<std::string> missing_;
  /// The kinds of copy that are wrong by themselves, with the sorts of their failures.
  std::map<std::string, std::set<std::string>> wrong_copies_;
  /// The first failure of a single step that a random program may take, by its sort and whether it is known.
  std::map<std::pair<std::string, bool>, Result> wrong_steps_;
  /// Who met an error, or crashed in a place.
  struct Sharers {
    std::set<std::string> names;  ///< Kernels and requirements.
    size_t failures = 0;
    bool needs_no_copy = false;  ///< One of them made no copy but of a run of bytes.
    /// The families that all of them called. A failure whose calls are not known does not count.
    std::optional<std::set<std::string>> called;
  };
  std::map<Key, Sharers> sharers_;
  /// The groups of the operators that raise when out= is empty, by their errors.
  std::map<std::string, Key> empty_out_errors_;
  /// The requirements with a case that failed with the second device, and those with one that failed
  /// otherwise.
  std::set<std::string> failed_with_second_device_;
  std::set<std::string> failed_otherwise_;
  /// By family, and then by the sort of its failure.
  std::map<std::string, std::map<std::string, Key>> wrong_kernels_;
};

}  // namespace conform
