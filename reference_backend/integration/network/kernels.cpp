#include "reference_backend/integration/network/kernels.h"

namespace openreg::reference {

void add_network_kernels(Parts& parts) {
  add_convolution_kernels(parts);
  add_attention_kernels(parts);
  add_recurrent_kernels(parts);
  add_batch_norm_kernels(parts);
  add_rms_norm_kernels(parts);
  add_product_kernels(parts);
}

}  // namespace openreg::reference
