#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <set>
#include <variant>

#include "harness/catalog/operators/policy.h"
#include "harness/operators/program/call.h"

namespace conform {

/// What the engine knows of an operator beyond its schema. docs/reference/case-files.md explains each field.
struct Policy {
  /// A number, or the name of the argument that holds it.
  using Limit = std::variant<double, std::string>;

  struct StatedAxis {
    int64_t dimension = 0;
    std::set<std::string> arguments;  ///< All when empty.
    int64_t least_rank = 0;
  };

  /// A finding that CUDA has too.
  struct CudaFault {
    std::string key;      ///< A glob.
    std::string with;     ///< An argument that is true or not zero in each call that has it. May be empty.
    std::string without;  ///< One that is false, zero or None in each.
  };

  /// `keys` are those that the catalog has checked.
  Policy(const c10::OperatorHandle& op, const nlohmann::json& keys);

  bool allows(const std::string& variant_kind) const { return !without.contains(variant_kind); }
  bool is_exact() const { return compare == Compare::bits || compare == Compare::exact; }
  /// Whether its inputs may be given other sizes and values without becoming invalid unnoticed.
  bool takes_other_values() const { return values != "structured"; }
  bool takes_other_sizes() const {
    return takes_other_values() || !fills.empty() || !axes.empty() || follows_forward;
  }
  /// Whether a NaN among the inputs reaches the same results on every device.
  bool settles_nan() const { return values == "any" || keeps_nan; }

  Compare compare = Compare::accumulated;
  bool pointwise = false;
  bool is_view = false;
  bool scalars = false;
  bool near_zero = false;
  bool float32_constants;
  bool float32_positions;
  bool iterates;
  bool gradient_cancels;
  bool logarithm;
  bool keeps_nan;
  bool shows_nan;
  bool adds_in_place;
  bool exact_inputs;
  bool scale_free;
  bool sums;
  bool relative;
  bool long_lists;
  bool chooses_kernels;
  bool follows_forward;
  int64_t longest = 0;
  std::string geometry;
  std::string invariant;
  std::string ambiguous;
  std::string cpu_wrong;
  std::string approximates_with;
  std::string values;
  std::string random;
  std::vector<Limit> range;
  std::set<std::string> without;
  std::set<std::string> fixed;
  std::set<std::string> unpaired;
  std::set<std::string> contiguous;
  std::set<std::string> keeps_dtype;
  std::set<std::string> host;
  std::set<std::string> excuses;
  std::set<size_t> host_results;
  std::set<size_t> unspecified;
  std::set<size_t> unspecified_if_empty;
  std::map<std::string, size_t> on_request;
  std::map<std::string, std::string> fills;
  std::vector<StatedAxis> axes;
  std::set<std::string> without_nan;
  std::set<size_t> statistics;
  bool truncates;
  std::vector<CudaFault> cuda_fails;
  nlohmann::json arguments;
};

}  // namespace conform
