#pragma once

#include <set>
#include <string>
#include <string_view>

#include "harness/results/result.h"

namespace conform {

/// The factors by which a call differs from a sample, such as `transposed` and `gradients`.
using CallKind = std::set<std::string>;

/// The name of the kind that has no factor. As the trigger of a finding, it means some samples and not most.
inline constexpr const char* kSampleKind = "sample";
/// Refusals that say nothing of the operator: the device lacks a dtype, or PyTorch itself refuses.
inline constexpr const char* kOtherDtypeKind = "other_dtype";
inline constexpr const char* kExcusedKind = "excused";
/// Calls that the config leaves out. They count as refused, so that a baseline notices.
inline constexpr const char* kCappedKind = "over_max_elements";
/// Calls with many factors are counted together, since hardly two of them have the same ones.
inline constexpr const char* kCombinedKind = "combined";
inline constexpr const char* kEarlierCallKind = "earlier_call";

inline constexpr const char* kCudaDoesThisToo = "; CUDA does this too";

/// The factors between plus signs, or `sample`.
std::string name_of_kind(const CallKind& kind);
CallKind kind_named(std::string_view name);

/// The key of a finding: "result:transposed+gradients", or "result" when nothing is needed to trigger it.
struct FindingKey {
  static FindingKey parse(std::string_view text);
  std::string text() const;

  std::string what;  ///< A check, `crash` or `timeout`.
  CallKind trigger;
};

int64_t total(const Counts& counts);
/// Over all its findings.
int64_t wrong_calls(const Result& result);

/// "gradients, transposed and 2 more".
std::string describe_kinds(const Counts& counts);

/// Gives a fault that has no finding the one that its evidence describes.
void add_sole_finding(Result& result);

}  // namespace conform
