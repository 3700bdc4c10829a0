#include "reference_backend/faults/fault.h"

namespace openreg::faults {

OPENREG_FAULT(as_strided_is_left_to_the_fallback) { parts.kernels.as_strided = nullptr; }

}  // namespace openreg::faults
