#pragma once

#include "harness/protocol/shadow_files.h"
#include "harness/shadow/live_call.h"

/// Decides which of a program's calls `shadow` looks at.
namespace conform {

/// Whether the calls inside it are looked at in its place. That goes for what PyTorch makes of other
/// operators in the same way on every device, and for what something else handles before the device does.
bool is_looked_through(const c10::OperatorHandle& op, const KnownOperator& known,
                       c10::ArrayRef<const c10::IValue> arguments, bool on_device);

/// Whether its tensors are on the CPU or the device under test, and not on another, such as `meta`.
bool is_on_either_side(c10::ArrayRef<const c10::IValue> arguments);

/// Whether the engine can make it on copies.
bool has_ordinary_values(c10::ArrayRef<c10::IValue> values);

bool is_chosen(const protocol::CallChoice& choice, const CallSite& site);

}  // namespace conform
