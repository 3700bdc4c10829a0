#include "reference_backend/integration/network/kernels.h"

namespace openreg::reference {

void add_network_kernels(Parts& /*parts*/) {}

}  // namespace openreg::reference
