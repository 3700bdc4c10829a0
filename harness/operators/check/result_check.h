#pragma once

#include "harness/operators/check/distance.h"
#include "harness/operators/check/finding.h"
#include "harness/operators/check/invariants.h"
#include "harness/operators/execute/executor.h"

namespace conform {

/// Holds what a device made of an invocation against what the CPU made of it.
class ResultCheck {
 public:
  /// Runs a changed invocation on the CPU; nothing when it raises.
  using Rerun = std::function<std::optional<Observation>(const Invocation&)>;

  struct Terms {
    const Policy& policy;
    Allowance vendor;
    int product_bits = kFullPrecision;
    bool has_storage = true;
    bool judges_values = true;  ///< False for a call that draws random numbers, or is ambiguous.
  };

  /// All must outlive it. `rerun` is used only when values differ.
  ResultCheck(const Invocation& invocation, const Observation& cpu, const Terms& terms, const Rerun& rerun);

  /// The first thing that is wrong. Results belong on `device`.
  std::optional<Finding> check(const Observation& found, c10::Device device);
  /// The parts of that which do not depend on the buffers.
  std::optional<Finding> check_results(const Observation& found);
  std::optional<Finding> check_gradients(const Observation& found);

  using Reference = std::pair<Invocation, Observation>;
  /// The invocation in float64, and then with jitter. Empty when the CPU cannot do that.
  const std::vector<Reference>& references(double epsilon);

  bool waived() const { return waived_; }
  double tolerance_used() const { return tolerance_used_; }
  int64_t checks() const { return checks_; }

 private:
  using Pick = std::function<at::Tensor(const Invocation&, const Observation&)>;

  std::optional<Finding> check_form(size_t index, const at::Tensor& found);
  std::optional<Finding> check_properties(const Observation& found, const std::vector<Property>& expected);
  std::optional<Finding> check_placement(const Observation& found, c10::Device device);
  std::optional<Finding> check_buffer(size_t index, const Observation& found);
  std::optional<Finding> check_versions(const Observation& found);
  std::optional<Finding> check_values(const at::Tensor& found, const at::Tensor& cpu, const Pick& pick,
                                      bool is_gradient);

  std::optional<Finding> check_rounding(size_t index, const at::Tensor& found);

  /// Whether each integer is what some float32 evaluation would be cut to. PyTorch's kernels make integers of
  /// the limits first, and its decompositions do not.
  bool is_truncated_alike(const at::Tensor& found, const Pick& pick, bool has_whole_limits);

  /// Whether halves are what the CPU gives when it finds positions in float32, or rounds a threshold first.
  bool matches_other_rounding(const at::Tensor& found, const Pick& pick, const Rule& rule);

  bool is_specified(size_t index) const;
  /// Whether it is the out= tensor of a result that is not specified.
  bool holds_open_result(size_t slot) const;
  /// Without `scans_all` it is stricter, and does not read the large inputs of a live call.
  Rule rule_for(const at::Tensor& cpu, bool is_gradient, bool scans_all) const;
  std::string label_of_buffer(size_t index) const;

  const Invocation& invocation_;
  const Observation& cpu_;
  const Terms& terms_;
  const Rerun& rerun_;
  std::vector<Slot> slots_;
  std::optional<std::vector<Reference>> references_;
  bool waived_ = false;
  double tolerance_used_ = 0;
  int64_t checks_ = 0;
};

}  // namespace conform
