#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/device/runtime.h"

/// Tells a feature that is absent from one that is broken.
namespace conform {

/// Whether this is how PyTorch's defaults, or a vendor, say that an extension point is not implemented.
bool says_unimplemented(const Raised& raised);

/// Whether no device is usable without this operator, given as "aten::copy_".
bool is_mandatory_operator(std::string_view name);

/// The optional operator that the backend lacks, if that is all that the latest exception says.
std::optional<std::string> missing_operator(const Raised& raised);
/// The same, if PyTorch's dispatcher is what says so. Any other refusal may be of the arguments.
std::optional<std::string> operator_without_kernel(const Raised& raised);

}  // namespace conform
