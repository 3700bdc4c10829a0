#pragma once

#include <random>

#include "harness/operators/generate/sources.h"
#include "harness/operators/generate/transforms.h"
#include "harness/operators/program/target.h"

namespace conform {

/// What the generators of variants work with. They must offer the same programs whatever the device answers,
/// so that a program's number means the same in every run.
struct VariantContext {
  /// How much of each kind is tried: `lead` is for float32, which most kernels share their code with.
  enum class Effort { light, lead, deep };

  /// Up to `light`, `lead` or `deep` of the samples that `suits`, spread over them, and starting elsewhere
  /// each time.
  std::vector<const Sample*> choose(size_t light, size_t lead, const std::function<bool(const Call&)>& suits,
                                    size_t deep = 100);
  /// Whether the call has a tensor with two dimensions longer than one; failing any such, two elements.
  std::function<bool(const Call&)> is_rich() const;
  bool takes_gradients() const;
  bool has_forms() const;
  /// Then no variant may change the values.
  bool states_results() const;
  const c10::OperatorHandle& op() const { return samples.front()->call.op; }

  const Target& target;
  const Policy& policy;
  const TransformContext& transforms;
  Effort effort;
  at::ScalarType dtype;
  bool has_twin;
  std::vector<const Sample*> samples;  ///< Those that the CPU accepts, smallest first.
  /// Tries a variant. Returns the elements of its results, or nothing when it does not apply.
  std::function<std::optional<int64_t>(const Sample&, Transforms)> offer;
  /// With its gradients. Returns its results.
  std::function<std::vector<at::Tensor>(const Invocation&)> run_on_cpu;
  std::mt19937_64 next_seed;
  size_t turn = 0;
};

/// Of every input that can have one.
Transform gradients_of(const Call& call, LayoutKind upstream);

/// Offers each kind of variant that the policy allows.
void generate_variants(VariantContext& context);

// The kinds that have files of their own.
void generate_sizes(VariantContext& context);
void generate_values(VariantContext& context);
void generate_mixing(VariantContext& context);
void generate_flags(VariantContext& context);

}  // namespace conform
