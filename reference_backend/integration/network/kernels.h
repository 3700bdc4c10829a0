// Operators of neural networks that PyTorch sends to a device by names of their own. The CPU has no kernel
// under those names, so no fallback can serve them.
#pragma once

#include "reference_backend/integration/parts.h"

namespace openreg::reference {

/// All of the following.
void add_network_kernels(Parts& parts);

void add_convolution_kernels(Parts& parts);
void add_attention_kernels(Parts& parts);
void add_recurrent_kernels(Parts& parts);
void add_batch_norm_kernels(Parts& parts);
void add_rms_norm_kernels(Parts& parts);
void add_product_kernels(Parts& parts);

}  // namespace openreg::reference
