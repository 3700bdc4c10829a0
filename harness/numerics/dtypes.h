#pragma once

#include <c10/core/ScalarType.h>

#include <string>

namespace conform {

inline bool is_inexact(c10::ScalarType dtype) {
  return c10::isFloatingType(dtype) || c10::isComplexType(dtype);
}

/// The name after `torch.`, such as "float32".
std::string dtype_name(at::ScalarType dtype);

/// Throws HarnessError for a name that this PyTorch does not know.
at::ScalarType dtype_named(const std::string& name);

}  // namespace conform
