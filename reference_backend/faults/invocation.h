// Wraps the kernel of one operator, for edits that change its arguments, its results or both.
#pragma once

#include "reference_backend/faults/wrap.h"

namespace openreg::faults {

/// One call of a wrapped kernel. Arguments go by their names in the schema, and stay readable after run().
class Invocation {
 public:
  Invocation(const c10::OperatorHandle& op, Stack* stack, const BoxedKernel& kernel);

  const c10::OperatorHandle& op() const { return *op_; }
  const Stack& arguments() const { return arguments_; }

  c10::IValue& operator[](const char* name);

  /// Undefined for None.
  Tensor tensor(const char* name);

  /// The tensor's present values, in a CPU tensor of their own.
  Tensor host(const char* name);

  /// Runs the correct kernel on the arguments as they now are, unless it has run.
  void run();

  /// These run the kernel first.
  c10::IValue& result(size_t index = 0);
  Tensor host_result(size_t index = 0);

  /// Converts and broadcasts `values` into a result, whose version stays as it is.
  void overwrite(const Tensor& values, size_t index = 0);

 private:
  const c10::OperatorHandle* op_;
  Stack* stack_;
  const BoxedKernel* kernel_;
  Stack arguments_;
  bool has_run_ = false;
};

/// The correct kernel runs after `edit`, if `edit` did not run it.
void around(Parts& parts, const std::string& name, const std::function<void(Invocation&)>& edit);

/// The same for a kernel of any dispatch key.
BoxedKernel edited(const BoxedKernel& kernel, const std::function<void(Invocation&)>& edit);

/// Gives the kernel `value` for an argument, whatever the caller said.
void fix_argument(Parts& parts, const std::string& name, const char* key, const c10::IValue& value);

void take_as_packed(Parts& parts, const std::string& name, const char* key);

/// Whether it is float16, bfloat16, float32 or float64, and has both dimensions and elements.
bool is_float_array(const Tensor& tensor);

}  // namespace openreg::faults
