#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/json_input.h"

namespace conform {

/// PyTorch's names of the dtypes, without "torch.".
const std::vector<std::string>& dtypes();

/// The name in `dtypes()` for a spelling such as "torch.float32", "Float32", "fp32" or "float".
std::optional<std::string> normal_dtype(std::string_view spelling);

/// The same, of a value in a file. Throws InputError.
std::string read_dtype(const JsonValue& source);

}  // namespace conform
