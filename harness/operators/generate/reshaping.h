#pragma once

#include <ATen/core/Generator.h>

#include <functional>

#include "harness/operators/program/call.h"

/// Ways to change the tensors of a call.
namespace conform {

enum class Arrangement {
  transposed,
  permuted,
  gapped,
  padded,
  offset,
  channels_last,
  broadcast,
  negated,
  conjugated
};

/// Completes "'self' is ...".
const char* describe(Arrangement arrangement);

/// The same values, laid out in that way inside a buffer of sentinels; `broadcast` repeats some of them.
/// Nothing where it would make no difference or has no meaning.
std::optional<at::Tensor> arranged(const at::Tensor& tensor, Arrangement arrangement);

/// A tensor of a value that no operator is likely to give.
at::Tensor sentinels(at::IntArrayRef sizes, at::ScalarType dtype);

/// New values from the range or set that `like` has, so that they stay in the operator's domain.
at::Tensor resampled(const at::Tensor& like, at::IntArrayRef sizes, at::Generator& generator);

/// The dimensions of one size, across a call's tensors.
struct Axis {
  enum class Where { anywhere, first, last, at_dim };

  int64_t size = 0;
  Where where = Where::anywhere;
  int64_t from_end = 0;  ///< For `at_dim`: 1 is the last.

  bool holds(int64_t dimension, at::IntArrayRef sizes) const;
  bool operator==(const Axis&) const = default;
};

/// The axes worth trying, likeliest first.
std::vector<Axis> axes_of(const Call& call);

/// Gives an axis another length, also in arguments that state a shape. `remake` gives a tensor its new sizes.
/// Nothing when that changes nothing, or would take more than `most_elements`.
std::optional<Call> with_length(const Call& call, const Axis& axis, int64_t length, int64_t most_elements,
                                const std::function<at::Tensor(const at::Tensor&, at::IntArrayRef)>& remake);

}  // namespace conform
