#pragma once

#include "harness/operators/check/finding.h"
#include "harness/operators/execute/executor.h"
#include "harness/operators/execute/twin.h"

/// An invocation as text.
namespace conform {

/// "aten::add.Tensor(self=float32 [3, 4] strides [1, 3], other=2.5, alpha=1)".
std::string describe_call(const Call& call);

/// Python that repeats the invocation with the functions of checks.py, and checks what `finding` claims.
/// With `data`, the tensors' values go there and not into the text, for a file beside the script.
std::string write_script(const Invocation& invocation, const Finding& finding, const Twin* twin,
                         std::string* data = nullptr);

}  // namespace conform
