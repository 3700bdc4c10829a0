#pragma once

#include <ATen/core/Generator.h>

#include <functional>

#include "harness/operators/program/call.h"
#include "harness/operators/program/program.h"

/// Ways to change the tensors of a call.
namespace conform {

/// The same values in that layout, inside a parent of sentinels; `broadcast` repeats some of them. Nothing
/// where it would make no difference or has no meaning.
std::optional<at::Tensor> laid_out(const at::Tensor& tensor, LayoutKind kind);

bool makes_a_difference(LayoutKind kind, at::IntArrayRef sizes);

/// By the name of an argument.
bool states_shape(const std::string& name);
bool names_dimensions(const std::string& name);

/// A tensor of a value that no operator is likely to give.
at::Tensor sentinels(at::IntArrayRef sizes, at::ScalarType dtype);

/// New values from the range or set that `like` has, so that they stay in the operator's domain.
at::Tensor resampled(const at::Tensor& like, at::IntArrayRef sizes, at::Generator& generator);

/// The axes worth trying, likeliest first.
std::vector<Axis> axes_of(const Call& call);

/// Gives an axis another length, also in arguments that state a shape. `remake` gives a tensor its new sizes.
/// Nothing when that changes nothing, or would take more than `most_elements`. `only` limits it to those
/// slots.
std::optional<Call> with_length(const Call& call, const Axis& axis, int64_t length, int64_t most_elements,
                                const std::function<at::Tensor(const at::Tensor&, at::IntArrayRef)>& remake,
                                at::ArrayRef<size_t> only = {});

}  // namespace conform
