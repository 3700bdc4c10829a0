// A machine with one card.

#include <cstdlib>

#include "reference_backend/faults/fault.h"

namespace openreg::faults {

// The runtime reads its configuration when it is first used, which is after this.
OPENREG_FAULT(reduced_one_device) { setenv("OPENREG_REFERENCE_DEVICES", "1", /*replace=*/1); }

}  // namespace openreg::faults
