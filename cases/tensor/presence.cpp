#include "harness/numerics/dtypes.h"
#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(holds_float32) {
  const at::Tensor tensor = probe.upload(probe.host_values({8}));
  probe.expect_on(tensor, probe.device(), "the tensor");
  probe.expect_equal(dtype_name(tensor.scalar_type()), "float32", "its dtype");
}

// Refusing a dtype is legal, in any words. Whether the values survive is for the copy cases.
CONFORM_PROBE(holds_dtype) {
  const at::Tensor host = probe.host_values({8}, probe.dtype());
  at::Tensor tensor;
  if (const std::optional<Raised> raised = probe.attempt([&] { tensor = probe.upload(host); })) {
    probe.absent(probe.text("dtype") + " is refused: " + raised->text());
  }
  if (tensor.dtype() != host.dtype()) {
    probe.absent(probe.text("dtype") + " becomes " + dtype_name(tensor.scalar_type()));
  }
  probe.expect_on(tensor, probe.device(), "the tensor");
}

}  // namespace conform
