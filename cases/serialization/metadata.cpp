#include <torch/csrc/jit/serialization/pickler_helper.h>

#include "harness/probe/probe.h"

namespace conform {

CONFORM_PROBE(backend_meta_has_serializers) {
  const at::Tensor tensor = probe.upload(probe.host_values({4, 4}));
  const bool has_meta = tensor.unsafeGetTensorImpl()->get_backend_meta() != nullptr;
  const bool has_serializers =
      torch::jit::GetBackendMetaSerialization()[static_cast<int>(device_type())].has_value();
  probe.expect(!has_meta || has_serializers,
               "a backend whose tensors carry a BackendMeta has serializers for it",
               "a new tensor has a BackendMeta, and no serializers are registered");
}

}  // namespace conform
