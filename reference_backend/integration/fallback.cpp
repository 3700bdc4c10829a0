#include "reference_backend/integration/fallback.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/native/CPUFallback.h>

#include "reference_backend/integration/parts.h"
#include "reference_backend/integration/random.h"

namespace openreg::reference {
namespace {

template <typename Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) {
      visit(value.toTensor());
    }
  } else if (value.isTensorList() || value.isOptionalTensorList()) {
    for (const c10::IValue& element : value.toListRef()) {
      for_each_tensor(element, visit);
    }
  }
}

/// Calls visit(argument, tensor) for each defined tensor among the arguments, in lists too.
template <typename Visit>
void for_each_tensor_argument(const c10::OperatorHandle& op, const torch::jit::Stack& stack,
                              const Visit& visit) {
  const auto& arguments = op.schema().arguments();
  const auto values = torch::jit::last(stack, arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    for_each_tensor(values[i], [&](const at::Tensor& tensor) { visit(arguments[i], tensor); });
  }
}

bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

/// Scalars, advanced indices, sequence lengths and the shapes of nested tensors may stay on the host.
bool may_stay_on_host(const c10::OperatorHandle& op, const c10::Argument& argument,
                      const at::Tensor& tensor) {
  if (is_written(argument)) {
    return false;
  }
  const std::string& name = argument.name();
  return tensor.dim() == 0 || (name == "indices" && argument.type()->kind() == c10::TypeKind::ListType) ||
         name == "input_lengths" || name == "target_lengths" ||
         op.schema().name().starts_with("aten::_nested");
}

bool updates_running_statistics(const c10::OperatorHandle& op, const torch::jit::Stack& stack) {
  const c10::FunctionSchema& schema = op.schema();
  if (schema.name() == "aten::native_batch_norm") {
    return torch::jit::last(stack, schema.arguments().size())[*schema.argumentIndexWithName("training")]
        .toBool();
  }
  return schema.name() == "aten::batch_norm_update_stats";
}

/// These factor a contiguous matrix transposed, and their derivatives ask the original whether it was. So its
/// copy on the host must not be contiguous where the original is not.
void keep_matrix_strided(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const std::string& name = op.schema().name();
  if (name != "aten::_linalg_det" && name != "aten::_linalg_slogdet" && name != "aten::_linalg_solve_ex") {
    return;
  }
  c10::IValue& matrix = torch::jit::peek(stack, 0, op.schema().arguments().size());
  if (const at::Tensor given = matrix.toTensor(); !given.is_non_overlapping_and_dense()) {
    matrix = given.mT().contiguous().mT();
  }
}

}  // namespace

c10::Device common_device(const c10::OperatorHandle& op, const torch::jit::Stack& stack) {
  std::optional<c10::Device> device;
  for_each_tensor_argument(op, stack, [&](const c10::Argument& /*argument*/, const at::Tensor& tensor) {
    if (!device && tensor.is_privateuseone()) {
      device = tensor.device();
    }
  });
  if (device) {
    for_each_tensor_argument(op, stack, [&](const c10::Argument& argument, const at::Tensor& tensor) {
      TORCH_CHECK(tensor.device() == *device || (tensor.is_cpu() && may_stay_on_host(op, argument, tensor)),
                  "Expected all tensors to be on the same device, but ", op.operator_name(), " got '",
                  argument.name(), "' on ", tensor.device(), " and another argument on ", *device);
    });
  }
  for (const c10::IValue& value : torch::jit::last(stack, op.schema().arguments().size())) {
    if (value.isDevice()) {
      return value.toDevice();
    }
  }
  return device.value_or(c10::kPrivateUse1);
}

void check_output_overlap(const c10::OperatorHandle& op, const torch::jit::Stack& stack) {
  const bool is_pointwise = op.hasTag(at::Tag::pointwise);
  for_each_tensor_argument(op, stack, [&](const c10::Argument& argument, const at::Tensor& output) {
    if (!is_written(argument)) {
      return;
    }
    for_each_tensor_argument(op, stack, [&](const c10::Argument& other, const at::Tensor& tensor) {
      if (&other != &argument && argument.is_out() && other.is_out() && output.numel() > 0) {
        at::assert_no_overlap(output, tensor);
      } else if (is_pointwise) {
        at::assert_no_partial_overlap(output, tensor);
      }
    });
  });
}

std::vector<HiddenMutation> download_hidden_mutations(const c10::OperatorHandle& op,
                                                      torch::jit::Stack& stack) {
  std::vector<HiddenMutation> mutations;
  if (!updates_running_statistics(op, stack)) {
    return mutations;
  }
  const c10::FunctionSchema& schema = op.schema();
  for (const char* name : {"running_mean", "running_var"}) {
    c10::IValue& value =
        torch::jit::peek(stack, *schema.argumentIndexWithName(name), schema.arguments().size());
    if (value.isTensor() && value.toTensor().defined()) {
      // cpu_fallback passes a CPU tensor on as it is, so the kernel will write to this copy.
      mutations.push_back({.host = value.toTensor().cpu(), .device = value.toTensor()});
      value = mutations.back().host;
    }
  }
  return mutations;
}

void upload_results(const c10::OperatorHandle& op, torch::jit::Stack& stack, c10::Device device) {
  const auto& returns = op.schema().returns();
  const auto upload = [&](const at::Tensor& tensor) {
    return tensor.defined() && tensor.is_cpu() ? tensor.to(device) : tensor;
  };
  for (std::size_t i = 0; i < returns.size(); ++i) {
    c10::IValue& value = torch::jit::peek(stack, i, returns.size());
    if (value.isTensor()) {
      value = upload(value.toTensor());
    } else if (value.isTensorList()) {
      std::vector<at::Tensor> tensors = value.toTensorVector();
      std::ranges::transform(tensors, tensors.begin(), upload);
      value = tensors;
    }
  }
}

void fall_back_to_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::Device device = common_device(op, *stack);
  check_output_overlap(op, *stack);
  replace_generator(op, *stack, device);
  keep_matrix_strided(op, *stack);
  const std::vector<HiddenMutation> mutations = download_hidden_mutations(op, *stack);
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
  for (const HiddenMutation& mutation : mutations) {
    // Not copy_, which would bump the version of a tensor that autograd has saved.
    installed().kernels.copy_from(mutation.host, mutation.device, /*non_blocking=*/false);
  }
  upload_results(op, *stack, device);
}

}  // namespace openreg::reference
