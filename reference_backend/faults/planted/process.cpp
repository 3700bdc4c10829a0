#include <cstdlib>

#include "reference_backend/faults/fault.h"

namespace openreg::faults {

OPENREG_FAULT(aborts_at_exit) {
  std::atexit([] { std::abort(); });
}

}  // namespace openreg::faults
