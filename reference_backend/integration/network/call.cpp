#include "reference_backend/integration/network/call.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/OpMathType.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/empty.h>

#include "reference_backend/integration/fallback.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"

namespace openreg::reference {
namespace {

at::Tensor task_input(const at::Tensor& tensor) {
  if (!tensor.defined()) {
    return {};
  }
  return tensor.is_cpu() ? snapshot(tensor) : readable_alias(tensor);
}

at::Tensor widened(const at::Tensor& tensor) {
  if (!tensor.defined()) {
    return {};
  }
  return tensor.to(tensor.is_floating_point() ? at::toOpMathType(tensor.scalar_type()) : at::kLong);
}

}  // namespace

Call::Call(const c10::OperatorHandle& op, torch::jit::Stack* stack)
    : schema_(&op.schema()),
      stack_(stack),
      device_(common_device(op, *stack)),
      arguments_(torch::jit::pop(*stack, schema_->arguments().size())) {}

const c10::IValue& Call::operator[](std::string_view name) const {
  const std::optional<int> index = schema_->argumentIndexWithName(name);
  TORCH_INTERNAL_ASSERT(index.has_value(), schema_->name(), " has no argument '", name, "'");
  return arguments_[*index];
}

at::Tensor Call::tensor(std::string_view name) const {
  const c10::IValue& value = (*this)[name];
  return value.isNone() ? at::Tensor() : value.toTensor();
}

void Call::check_sizes(std::string_view name, at::IntArrayRef sizes) const {
  if (const at::Tensor given = tensor(name); given.defined()) {
    check(given.sizes() == sizes, "expected '", name, "' of sizes ", sizes, ", but got ", given.sizes());
  }
}

void Call::check_dtype(std::initializer_list<std::string_view> names, at::ScalarType dtype) const {
  for (const std::string_view name : names) {
    if (const at::Tensor given = tensor(name); given.defined()) {
      check(given.scalar_type() == dtype, "expected '", name, "' of dtype ", dtype, ", but got ",
            given.scalar_type());
    }
  }
}

void Call::check_floating(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    const at::Tensor given = tensor(name);
    TORCH_CHECK_NOT_IMPLEMENTED(!given.defined() || is_usual_float(given.scalar_type()), schema_->name(),
                                " is not implemented for '", name, "' of dtype ", given.scalar_type());
  }
}

at::Tensor Call::empty(at::IntArrayRef sizes, at::ScalarType dtype, at::MemoryFormat format) const {
  return at::empty(sizes, at::device(device_).dtype(dtype), format);
}

at::Tensor Call::output(at::IntArrayRef sizes, at::ScalarType dtype) const {
  if (!schema_->arguments().back().is_out()) {
    return empty(sizes, dtype);
  }
  at::Tensor out = tensor("out");
  check_dtype({"out"}, dtype);
  at::native::resize_output(out, sizes);
  at::assert_no_internal_overlap(out);
  return out;
}

void Call::launch(std::initializer_list<std::string_view> inputs, const Tensors& outputs,
                  Routine routine) const {
  Tensors sources;
  for (const std::string_view name : inputs) {
    sources.push_back(task_input(tensor(name)));
  }
  Tensors targets;
  for (const at::Tensor& output : outputs) {
    targets.push_back(output.defined() ? writable_alias(output) : at::Tensor());
  }
  reference::launch(current_stream(device_), [sources, targets, routine = std::move(routine)]() mutable {
    std::ranges::transform(sources, sources.begin(), widened);
    const Tensors results = routine(sources);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (targets[i].defined()) {
        targets[i].copy_(results.at(i));
      }
    }
  });
}

void Call::give(const std::vector<c10::IValue>& results) const {
  stack_->insert(stack_->end(), results.begin(), results.end());
}

void Call::give_tensors(const Tensors& results) const { give({results.begin(), results.end()}); }

bool is_usual_float(at::ScalarType dtype) {
  return dtype == at::kFloat || dtype == at::kDouble || dtype == at::kHalf || dtype == at::kBFloat16;
}

}  // namespace openreg::reference
