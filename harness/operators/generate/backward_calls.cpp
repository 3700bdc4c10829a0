// A backward operator's arguments are valid when its forward operator could have given them.

#include <ATen/CPUGeneratorImpl.h>

#include "harness/operators/generate/reshaping.h"
#include "harness/operators/generate/transforms.h"

namespace conform {
namespace {

std::optional<c10::OperatorHandle> forward_of(const c10::OperatorHandle& backward) {
  const std::string& name = backward.schema().name();
  const std::string stem = name.substr(0, name.rfind("_backward"));
  const std::optional<c10::OperatorHandle> saving = find_operator(stem + "_forward");
  return saving ? saving : find_operator(stem);
}

c10::IValue forward_argument(const Call& call, const c10::Argument& parameter) {
  if (call.op.schema().argumentIndexWithName(parameter.name())) {
    return call.named(parameter.name());
  }
  // The backward operator of an adaptive pool reads this from its gradient.
  if (const at::IntArrayRef sizes = call.arguments.front().toTensor().sizes();
      parameter.name() == "output_size" && parameter.N() <= std::ssize(sizes)) {
    return sizes.slice(sizes.size() - parameter.N().value_or(0)).vec();
  }
  return parameter.name() == "eps" ? 1e-5 : parameter.default_value().value_or(c10::IValue());
}

/// Empty when it raises.
Values forward_results(const Call& call, const c10::OperatorHandle& forward) {
  Values stack;
  for (const c10::Argument& parameter : forward.schema().arguments()) {
    stack.push_back(forward_argument(call, parameter));
  }
  try {
    forward.callBoxed(stack);
  } catch (const c10::Error&) {
    return {};
  }
  return stack;
}

}  // namespace

bool follow_forward(Call& call, uint64_t seed) {
  const std::optional<c10::OperatorHandle> forward = forward_of(call.op);
  if (!forward || !call.arguments.front().isTensor()) {
    return false;
  }
  const at::Tensor gradient = call.arguments.front().toTensor();
  const Values results = gradient.numel() > 0 ? forward_results(call, *forward) : Values();
  const at::Tensor result = results.empty() ? at::Tensor() : results.front().toTensor();
  // A window that lies wholly in the padding gives an infinity, and an index outside the input.
  if (!result.defined() || result.numel() == 0 || !result.isfinite().all().item<bool>()) {
    return false;
  }
  if (gradient.sizes() != result.sizes()) {
    at::Generator generator = at::detail::createCPUGenerator(seed);
    call.arguments.front() = resampled(gradient, result.sizes(), generator);
  }
  // The other arguments that the forward operator lacks are its further results, in order.
  size_t saved = 1;
  for (size_t index = 1; index < call.arguments.size(); ++index) {
    c10::IValue& value = call.arguments[index];
    const c10::Argument& parameter = call.parameter(index);
    if (parameter.name() == "bias_sizes" && !value.isNone()) {
      value = std::vector{result.size(1)};
    } else if (value.isTensor() && !parameter.is_out() && saved < results.size() &&
               !forward->schema().argumentIndexWithName(parameter.name())) {
      value = results[saved++].toTensor().to(value.toTensor().scalar_type());
    }
  }
  return true;
}

}  // namespace conform
