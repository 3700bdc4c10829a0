#pragma once

#include <ATen/core/Tensor.h>

namespace conform {

/// A contiguous copy of a host tensor, by the plainest route: `empty`, then a blocking `copy_`.
at::Tensor upload(const at::Tensor& host, c10::Device device);

/// A contiguous copy on the host, by a blocking `copy_`.
at::Tensor download(const at::Tensor& tensor);

}  // namespace conform
