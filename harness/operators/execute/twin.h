#pragma once

#include "harness/catalog/operators/parameters.h"
#include "harness/operators/program/call.h"
#include "harness/operators/program/target.h"

namespace conform {

/// What gives the expected results of an operator that the CPU cannot run.
struct Twin {
  /// Replaces the arguments of `own`, which is the case's operator or its out= form, by the results.
  void call(const c10::OperatorHandle& own, Values& arguments) const;

  /// Without one, the device's own kernel is given contiguous copies of the arguments.
  std::optional<c10::OperatorHandle> op;
  c10::Device device;
  /// Where `op` is a Python function: its name, and the text of its file.
  std::string function;
  std::string source;
};

/// Whether it is a vendor's operator, and nothing says what one of its calls should give.
bool lacks_oracle(const c10::OperatorHandle& op, const OperatorParameters& parameters);

/// Nothing when the CPU runs the operator itself. Throws HarnessError for a twin that does not fit.
std::optional<Twin> twin_of(const c10::OperatorHandle& op, const OperatorParameters& parameters,
                            const Target& target);

}  // namespace conform
