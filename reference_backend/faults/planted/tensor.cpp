#include <csignal>

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/copy.h"

namespace openreg::faults {

OPENREG_FAULT(float64_upload_kills_the_process) {
  parts.kernels.copy_from = [](const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
    if (destination.scalar_type() == at::kDouble && !destination.is_cpu()) {
      std::raise(SIGFPE);
    }
    return copy_from(source, destination, non_blocking);
  };
}

}  // namespace openreg::faults
