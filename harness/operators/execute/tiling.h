#pragma once

#include "harness/operators/program/call.h"

/// Carries the tensors of a small call to a tiled one and back, in little host memory.
namespace conform {

/// A tensor that has no dimension of the period's size is uploaded as it is.
at::Tensor upload_tiled(const at::Tensor& host, const Tiling& tiling, c10::Device device);

/// The same stretch of the long axis in each of some tensors.
struct Period {
  int64_t start = 0;
  std::vector<at::Tensor> values;  ///< On the host. Undefined for a tensor that lacks the axis.
};

/// The period that is farthest from `expected`, or without that from the first. Past 2^25 elements only some
/// windows are read, the first and the last among them.
Period farthest_period(const std::vector<at::Tensor>& tensors, std::vector<at::Tensor> expected,
                       const Tiling& tiling);

}  // namespace conform
