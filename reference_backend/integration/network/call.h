// What the boxed kernels of this folder share: reading arguments, checking them, and queueing the work.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace openreg::reference {

using Tensors = std::vector<at::Tensor>;

/// Computes, on the CPU, a result for each output. Narrow floats arrive as float32 and integers as int64,
/// so a result is rounded once. An undefined input stays undefined.
using Routine = std::function<Tensors(const Tensors& inputs)>;

/// One call of a boxed kernel. Arguments go by their names in the operator's schema.
class Call {
 public:
  /// Takes the arguments off the stack. Throws if their tensors are spread over several devices.
  Call(const c10::OperatorHandle& op, torch::jit::Stack* stack);

  const c10::IValue& operator[](std::string_view name) const;

  /// Undefined for None.
  at::Tensor tensor(std::string_view name) const;

  /// Throws, in the operator's name, unless the condition holds.
  template <typename... Reason>
  void check(bool condition, const Reason&... reason) const {
    TORCH_CHECK(condition, schema_->name(), ": ", reason...);
  }

  // An optional tensor that is absent passes each of these three.
  void check_sizes(std::string_view name, at::IntArrayRef sizes) const;
  void check_dtype(std::initializer_list<std::string_view> names, at::ScalarType dtype) const;
  void check_floating(std::initializer_list<std::string_view> names) const;

  /// A new tensor on the call's device.
  at::Tensor empty(at::IntArrayRef sizes, at::ScalarType dtype,
                   at::MemoryFormat format = at::MemoryFormat::Contiguous) const;

  /// The argument `out`, at these sizes, or where the overload has none a new tensor.
  at::Tensor output(at::IntArrayRef sizes, at::ScalarType dtype) const;

  /// Queues the routine on the current stream, and its results' copy into those outputs that are defined.
  void launch(std::initializer_list<std::string_view> inputs, const Tensors& outputs, Routine routine) const;

  void give(const std::vector<c10::IValue>& results) const;
  void give_tensors(const Tensors& results) const;

 private:
  const c10::FunctionSchema* schema_;
  torch::jit::Stack* stack_;
  c10::Device device_;
  std::vector<c10::IValue> arguments_;
};

/// float16, bfloat16, float32 or float64.
bool is_usual_float(at::ScalarType dtype);

}  // namespace openreg::reference
