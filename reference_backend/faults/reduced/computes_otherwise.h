// What the families of reduced_computes_otherwise share.
//
// Each wrapped kernel first runs as the reference's does, which checks the arguments and shapes the results.
// The results are then computed again on the host, in another way that is just as correct.
#pragma once

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {

using Dims = std::vector<int64_t>;
using Results = std::vector<Tensor>;

/// Host copies of a call's arguments, in which 16-bit floats have become float32.
class HostCall {
 public:
  explicit HostCall(const Invocation& call);

  bool has(const char* name) const;
  c10::IValue& operator[](const char* name);

  /// Undefined for None.
  Tensor tensor(const char* name);

  /// Runs the operator's CPU kernel on the arguments as they now are, with every out= empty.
  Results run() const;

  /// Makes float64 of every float32 tensor.
  void widen();

 private:
  const c10::OperatorHandle* op_;
  Stack arguments_;
};

/// Gives new values for the first results, in any shape that has their number of elements. A result that is
/// left out, or undefined, stays as it is.
using Recomputation = std::function<Results(HostCall&)>;

/// Applies to calls whose first argument is a float array, and has the dtype of the first result.
void recompute(Parts& parts, std::initializer_list<const char*> names, const Recomputation& routine);

/// Adds the elements one at a time, from the last to the first, in the tensor's own precision. Keeps the
/// dimensions; none means all.
Tensor backward_sum(const Tensor& values, const Dims& dims);

void reduce_otherwise(Parts& parts);
void multiply_otherwise(Parts& parts);
void choose_otherwise(Parts& parts);

}  // namespace openreg::faults
