#include "reference_backend/integration/sparse.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/copy_sparse_to_sparse.h>

#include <set>

#include "reference_backend/integration/fallback.h"

namespace openreg::reference {
namespace {

/// Whether the CPU's kernel only handles the dense members of a sparse tensor, through other operators.
bool suits_any_device(const c10::FunctionSchema& schema) {
  static const std::set<std::string> structural{"aten::empty",
                                                "aten::empty_like",
                                                "aten::_sparse_coo_tensor_with_dims",
                                                "aten::_sparse_coo_tensor_with_dims_and_tensors",
                                                "aten::sparse_dim",
                                                "aten::dense_dim",
                                                "aten::_dimI",
                                                "aten::_dimV",
                                                "aten::_nnz",
                                                "aten::is_coalesced",
                                                "aten::_coalesced_",
                                                "aten::copy_",
                                                "aten::copy_sparse_to_sparse_",
                                                "aten::clone",
                                                "aten::resize_",
                                                "aten::resize_as_sparse_",
                                                "aten::sparse_resize_",
                                                "aten::sparse_resize_and_clear_",
                                                "aten::zero_"};
  const c10::AliasInfo* alias = schema.returns().empty() ? nullptr : schema.returns().front().alias_info();
  const bool is_view = alias != nullptr && !alias->isWrite();
  return is_view || structural.contains(schema.name());
}

/// How the fallback writes a sparse argument back, with as many elements as the CPU gave it.
void copy_sparse_and_resize(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  at::Tensor destination = torch::jit::pop(*stack).toTensor();
  const at::Tensor source = torch::jit::pop(*stack).toTensor();
  if (destination.is_sparse()) {
    at::copy_sparse_to_sparse_(destination, source);
  } else {
    destination.resize_as_sparse_(source).copy_(source);
  }
  stack->emplace_back(destination);
}

}  // namespace

std::map<std::string, BoxedKernel> sparse_kernels(c10::DispatchKey cpu_key) {
  const BoxedKernel for_any_device = [cpu_key](const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    op.redispatchBoxed(c10::DispatchKeySet(cpu_key), stack);
  };
  const BoxedKernel on_cpu = [cpu_key](const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    common_device(op, *stack);
    at::native::cpu_fallback(op, stack, /*error_on_views=*/true, cpu_key);
  };
  std::map<std::string, BoxedKernel> kernels{{"_copy_from_and_resize", copy_sparse_and_resize}};
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getRegistrationsForDispatchKey(cpu_key)) {
    if (name.getNamespace() == "aten") {
      const bool suits = suits_any_device(dispatcher.findSchema(name)->schema());
      kernels.emplace(c10::toString(name).substr(std::size("aten:")), suits ? for_any_device : on_cpu);
    }
  }
  return kernels;
}

}  // namespace openreg::reference
