#pragma once

#include <functional>

#include "harness/operators/program/call.h"
#include "harness/operators/program/policy.h"
#include "harness/operators/program/program.h"

namespace conform {

/// What a transform needs besides the call.
struct TransformContext {
  const Policy& policy;
  at::ScalarType dtype;
  /// The CPU's results of a call. Empty when it raises.
  std::function<std::vector<at::Tensor>(const Call&)> results_of;
  /// A recorded program takes its gradients even of inputs with ties.
  bool avoids_ties = true;
};

/// The call after each of the transforms. Nothing when one does not apply, or would change nothing.
std::optional<Invocation> transformed(const Call& call, at::ArrayRef<Transform> transforms,
                                      const TransformContext& context);

Transform layout_transform(LayoutKind kind, std::vector<size_t> slots = {});

Transform option_transform(std::string name, const nlohmann::json& value);

/// The slots that hold data of the case's dtype, as against indices and masks.
std::vector<size_t> data_slots(const Call& call, at::ScalarType dtype);

/// Casts the data of one dtype to another. Says whether it applied.
bool retype(Call& call, at::ScalarType from, at::ScalarType to, const Policy& policy);

/// An integer that the float of this dtype's width cannot hold.
inline int64_t large_integer(at::ScalarType dtype) {
  return (int64_t{1} << (dtype == at::kLong ? 53 : 24)) + 1;
}

// The parts of `transformed` that have files of their own. Each says whether it applied.
bool change_geometry(Call& call, const Transform& transform, at::ScalarType dtype);
bool stretch(Call& call, const Transform& transform);
bool lengthen_lists(Call& call, const Transform& transform, const Policy& policy);
bool raise_rank(Call& call, const Transform& transform);
/// Gives the tensors that are new since `before` the structure that the policy names.
bool restore_structure(Call& call, const Call& before, const Policy& policy, uint64_t seed);
/// Makes the call of a backward operator fit its forward one again: the gradient gets the shape of the
/// result, and what that operator saves is computed anew.
bool follow_forward(Call& call, uint64_t seed);
bool change_values(Call& call, const Transform& transform, at::ScalarType dtype, const Policy& policy);
bool add_out(Call& call, const Transform& transform, const TransformContext& context);

}  // namespace conform
