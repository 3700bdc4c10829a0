// The c10d backend. It exchanges host copies through a CPU backend, such as Gloo.
#pragma once

#include <ATen/core/stack.h>

namespace c10 {
class OperatorHandle;
}

namespace openreg::reference {

/// An operator is the one way to hand Python a backend without linking to Python.
inline constexpr const char* kAttachCollectives = "attach_collectives(Any group, Any hosts) -> ()";

/// Gives the process group `group` this device's backend, on top of the CPU backend of `hosts`.
void attach_collectives(const c10::OperatorHandle& op, torch::jit::Stack* stack);

}  // namespace openreg::reference
