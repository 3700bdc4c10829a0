// The Kineto plugin, behind torch.profiler.profile with ProfilerActivity.PrivateUse1.
//
// Kineto makes a session for each trace, and tells it the id of the operator that each thread is in. It
// expects every device activity back with its times in nanoseconds since the Unix epoch, linked to that
// operator, and kept alive by the session's trace buffer. Making a session must not initialise the device.
#pragma once

namespace openreg::reference {

/// Does nothing where PyTorch has no such extension point.
void register_profiler_plugin();

}  // namespace openreg::reference
