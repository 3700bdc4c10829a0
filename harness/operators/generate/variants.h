#pragma once

#include "harness/operators/check/call_checker.h"
#include "harness/operators/generate/reshaping.h"

namespace conform {

/// Makes a trial of a call; nothing when it cannot. Shrinking changes the call, and dresses it again.
using Dress = std::function<std::optional<Trial>(const Call&)>;

struct Variant {
  std::string difference;  ///< Completes "only when ...". Empty for a call as it was given.
  Call call;
  Dress dress;  ///< Null leaves the call as it is.
};

/// What the makers of variants work with. They must offer the same variants whatever the device answers, so
/// that a call's number means the same in every run.
struct VariantContext {
  /// How much of each kind is tried: `lead` is for float32, which most kernels share their code with.
  enum class Effort { light, lead, deep };

  /// Up to `light`, `lead` or `deep` of the calls that `suits`, spread over them, and starting elsewhere each
  /// time.
  std::vector<const Call*> choose(size_t light, size_t lead, const std::function<bool(const Call&)>& suits,
                                  size_t deep = 100);

  Probe& probe;
  const Policy& policy;
  CallChecker& checker;
  Effort effort;
  at::ScalarType dtype;
  std::vector<const Call*> calls;  ///< Those that the CPU accepts, smallest first.
  /// Tries a variant. Returns the elements of its results, or nothing when it does not apply.
  std::function<std::optional<int64_t>(const Variant&)> offer;
  size_t turn = 0;
};

/// Whether the call has a tensor with two dimensions longer than one; failing any such, two elements.
std::function<bool(const Call&)> rich_among(const std::vector<const Call*>& calls);

/// The call with one slot, or all that can be, arranged in that way.
std::optional<Trial> with_arrangement(const Call& call, std::optional<size_t> slot, Arrangement arrangement);

void generate_layouts(VariantContext& context);
void generate_lazy_bits(VariantContext& context);
void generate_forms(VariantContext& context);
void generate_sizes(VariantContext& context);
void generate_values(VariantContext& context);
void generate_mixing(VariantContext& context);
void generate_flags(VariantContext& context);
void generate_gradients(VariantContext& context);
void generate_other_device(VariantContext& context);

}  // namespace conform
