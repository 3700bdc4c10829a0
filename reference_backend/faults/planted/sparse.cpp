// Faults in kernels for sparse and jagged tensors.

#include <ATen/ops/zeros.h>

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {
namespace {

void around_sparse(std::map<std::string, BoxedKernel>& kernels, const std::string& name,
                   const std::function<void(Invocation&)>& edit) {
  kernels.at(name) = edited(kernels.at(name), edit);
}

/// As a kernel sees it that writes each element to its place: the last one at a position stays.
Tensor without_earlier_repeats(const Tensor& sparse) {
  const Tensor host = sparse.cpu();
  c10::List<std::optional<Tensor>> places;
  for (const Tensor& indices : host._indices().unbind()) {
    places.push_back(indices);
  }
  const Tensor dense = at::zeros(host.sizes(), host.scalar_type()).index_put(places, host._values());
  return dense.to_sparse(host.sparse_dim()).to(sparse.device());
}

}  // namespace

OPENREG_FAULT(sparse_factory_reads_indices_in_pairs) {
  around_sparse(parts.coo_kernels, "_sparse_coo_tensor_with_dims_and_tensors", [](Invocation& call) {
    const Tensor indices = call.tensor("indices");
    call["indices"] = indices.reshape({indices.size(1), indices.size(0)}).t().contiguous();
  });
}

OPENREG_FAULT(sparse_clone_is_marked_coalesced) {
  around_sparse(parts.coo_kernels, "clone",
                [](Invocation& call) { call.result().toTensor()._coalesced_(true); });
}

OPENREG_FAULT(compressed_clone_shares_its_values) {
  around_sparse(parts.compressed_kernels, "clone",
                [](Invocation& call) { call.result() = call.tensor("self"); });
}

OPENREG_FAULT(coalesce_keeps_the_last_repeat) {
  around_sparse(parts.coo_kernels, "_coalesce", [](Invocation& call) {
    call["self"] = without_earlier_repeats(call.tensor("self"))._coalesced_(false);
  });
}

OPENREG_FAULT(to_dense_keeps_the_last_repeat) {
  around_sparse(parts.coo_kernels, "_to_dense",
                [](Invocation& call) { call["self"] = without_earlier_repeats(call.tensor("self")); });
}

OPENREG_FAULT(sparse_add_to_dense_does_not_accumulate) {
  for (const char* name : {"add_.Tensor", "add.out"}) {
    around_sparse(parts.coo_kernels, name, [](Invocation& call) {
      if (!call.tensor("self").is_sparse() && call.tensor("other").sparse_dim() > 0) {
        call["other"] = without_earlier_repeats(call.tensor("other"));
      }
    });
  }
}

OPENREG_FAULT(compressed_addmm_ignores_beta) {
  around_sparse(parts.compressed_kernels, "addmm", [](Invocation& call) { call["beta"] = 1; });
}

OPENREG_FAULT(jagged_padding_is_always_zero) {
  around(parts, "_jagged_to_padded_dense_forward", [](Invocation& call) { call["padding_value"] = 0.0; });
}

OPENREG_FAULT(sparse_clone_has_no_values) {
  around_sparse(parts.coo_kernels, "clone",
                [](Invocation& call) { call.result().toTensor()._values().zero_(); });
}

}  // namespace openreg::faults
